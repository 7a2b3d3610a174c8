"""Why one item is, or is not, in another's list. An explanation holds counts, and names no customer."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alsobought import backends
from alsobought.contract import Array, Block, Job, Sparse
from alsobought.errors import InputError
from alsobought.options.declaring import sort_keywords
from alsobought.options.measures import MEASURES
from alsobought.options.reading import Reading
from alsobought.options.settings import Settings
from alsobought.planning import read_for
from alsobought.planning.entries import history_lengths, item_totals
from alsobought.planning.filters import filtered, item_groups
from alsobought.planning.pairing import Pairing, Side
from alsobought.planning.plan import pairing, scored_job, scoring
from alsobought.purchases import Purchases


@dataclass(frozen=True, kw_only=True)
class Explanation:
    item: int | str
    neighbour: int | str
    item_label: str | None
    neighbour_label: str | None
    counted: str  # what the next five are numbers of: customers, baskets or words
    customers: int
    item_buyers: int
    neighbour_buyers: int
    shared_buyers: int
    support: int  # the shared buyers, or those of them within the widest window
    expected_if_independent: float  # n_i n_j / U, which lift and llr compare with
    expected_overlap: float  # E, which allows for heavy buyers
    measure: str
    formula: str
    filled_in: str
    score: float | None  # None where it is not above 0
    rank: int | None  # among the pairs that pass every filter; it may be beyond k
    kept_out_by: list[str]  # empty if the pair is in the table

    @property
    def listed(self) -> bool:
        return not self.kept_out_by


def explain(source: Any, item: int | str, neighbour: int | str, /, **options: Any) -> Explanation:
    """How `neighbour` scores in the list of `item`, for the same source and options as `build` takes."""
    of_reading, of_settings = sort_keywords(options, Reading, Settings)
    settings = Settings(**of_settings)
    purchases = read_for(source, settings, np, of_reading)
    for line in replace(purchases.summary, robot=None).lines():
        logging.getLogger("alsobought").info("%s", line)
    i, j = _number(purchases, item), _number(purchases, neighbour)

    pair = pairing(purchases, settings)
    scored = scoring(pair, settings)
    unfiltered = scored_job(purchases, settings, scored)
    job = filtered(unfiltered, purchases, settings)
    first, second = _buyers(pair.i.bought, i), _buyers(pair.j.bought, j)
    shared = len(np.intersect1d(first, second))

    alone = _only_pair(unfiltered, i, j)
    score = float(alone.scores[0]) if len(alone.scores) else None
    if unfiltered.windows is None:
        d, support = _dot(scored.pair, i, j), shared
    else:
        counted = _only_pair(scored_job(purchases, settings, pair.ratio((1, 1))), i, j)
        d, support = float(counted.scores.sum()), int(counted.support.sum())

    reasons = [*_filters_failed(purchases, settings, job, i, j), *_lacking(settings, job, support, score)]
    rank = None
    if not reasons:
        rank = 1 + _list_of(replace(job, k=job.right.width), i).neighbours.tolist().index(j)
        if rank > settings.k:
            reasons.append(f"its rank is {rank}, and -k keeps {settings.k}")

    expected = _expected_overlap(pair, i, j)
    formula = MEASURES[settings.measure].formula
    labels = purchases.labels
    return Explanation(
        item=purchases.items[i],
        neighbour=purchases.items[j],
        item_label=None if labels is None else labels[i].as_py(),
        neighbour_label=None if labels is None else labels[j].as_py(),
        counted=f"{purchases.summary.per}s",
        customers=int(pair.customers),
        item_buyers=len(first),
        neighbour_buyers=len(second),
        shared_buyers=shared,
        support=support,
        expected_if_independent=len(first) * len(second) / pair.customers,
        expected_overlap=expected,
        measure=settings.measure,
        formula=formula,
        filled_in=_filled_in(formula, settings, pair, i, j, {"d": d, "c": d, "walk": d, "E": expected}),
        score=score,
        rank=rank,
        kept_out_by=reasons,
    )


def _number(purchases: Purchases, id: int | str) -> int:
    if (number := purchases.items.find(id)) is None:
        raise InputError(
            f"No row that counts has the item {id!r}. Check its spelling (letter case matters), and whether "
            "--since, --until or an exclusion leaves it out."
        )
    return number


def _buyers(matrix: Sparse, item: int) -> Array:
    return np.searchsorted(matrix.starts, np.flatnonzero(matrix.indices == item), side="right") - 1


def _list_of(job: Job, item: int) -> Block:
    [block] = backends.open_backend("scipy", 1).run(replace(job, rows=np.array([item], np.int32)))
    return block


def _only_pair(job: Job, i: int, j: int) -> Block:
    return _list_of(
        replace(job, min_support=1, exclusions=None, candidates=np.arange(job.right.width) == j), i
    )


def _dot(pair: Pairing, i: int, j: int) -> float:
    def weights(side: Side, item: int) -> Array:
        matrix, units, _ = side.vectors
        column = np.zeros(matrix.height)
        column[_buyers(matrix, item)] = 1 if matrix.values is None else matrix.values[matrix.indices == item]
        return column if units is None else column * units[item]

    with np.errstate(over="ignore"):  # plain cosine takes weights whose products are beyond float64
        return float(weights(pair.i, i) @ weights(pair.j, j))


def _expected_overlap(pair: Pairing, i: int, j: int) -> float:
    """By its definition, which for one pair is quick."""
    buyers, right = _buyers(pair.i.bought, i), pair.j.bought
    others = history_lengths(right)[buyers] - np.isin(buyers, _buyers(right, i))
    return float((1 - (1 - pair.j.n[j] / max(len(right.indices), 1)) ** others).sum())


def _filled_in(
    formula: str, settings: Settings, pair: Pairing, i: int, j: int, known: dict[str, float]
) -> str:
    def q(side: Side, item: int) -> float:
        _, units, squares = side.vectors
        unit = 1.0 if units is None else float(units[item])
        return float(squares[item]) * unit * unit

    known = known | settings.measure_parameters | {"h": settings.shrink or 0.0, "U": pair.customers}
    on_demand: dict[str, Callable[[], float]] = {
        "n_i": lambda: pair.i.n[i],
        "n_j": lambda: pair.j.n[j],
        "q_i": lambda: q(pair.i, i),
        "q_j": lambda: q(pair.j, j),
        "L_j": lambda: item_totals(pair.j.weights)[j],
    }

    def number(symbol: re.Match[str]) -> str:
        value = on_demand[symbol[0]]() if symbol[0] in on_demand else known.get(symbol[0])
        if value is None:
            return symbol[0]
        text = f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e15 else f"{value:.7g}"
        return f"({text})" if value < 0 else text

    return re.sub(r"\w+", number, formula)


def _filters_failed(purchases: Purchases, settings: Settings, job: Job, i: int, j: int) -> Iterator[str]:
    if i == j:
        yield "an item is never its own neighbour"
    elif job.exclusions and j in job.exclusions.indices[slice(*job.exclusions.starts[i : i + 2])]:
        yield "all the baskets with both are one customer's, and only --min-support 1 lists such a pair"
    if job.rows is not None and i not in job.rows:
        yield "--only-items does not name the item, so it has no list"
    if job.candidates is not None and not job.candidates[j]:
        yield "--candidates does not name the neighbour"
    if job.groups is not None and job.groups.of_row[i] == job.groups.of_column[j]:
        yield f"they have the same {settings.different}, and --different asks for another"
    if settings.same is not None and len(set(item_groups(purchases, settings.same)[[i, j]])) > 1:
        yield f"they do not have the same {settings.same}, which --same asks for"


def _lacking(settings: Settings, job: Job, support: int, score: float | None) -> Iterator[str]:
    if not support:
        yield " ".join(
            ["their support is 0", *(f"with {each}" for each in settings.flags("within", "ordered"))]
        )
        return
    if support < job.min_support:
        yield f"their support is {support}, below --min-support {job.min_support}"
    if score is None:
        yield "only scores above 0 are listed"
    elif settings.min_score and score < float(np.float32(settings.min_score)):
        yield f"its score is below --min-score {settings.min_score:g}"
