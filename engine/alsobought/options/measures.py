"""The measures. To add one, add a function here: the settings, the command and `explain` find it.

A measure gives the terms of a score form. `pair.i` stands for every item that gets a list and `pair.j` for
every candidate, and `pair.ratio((r, s), (t, u))` is `d / (r s + t u)`, each product being a term of i times
a term of j. The formula that `explain` fills in is written with the symbols of docs/measures.md.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from alsobought.planning.pairing import Pairing, Scoring


class Parameter(NamedTuple):
    """A number from 0 to `most`."""

    default: float
    most: float = inf


class Measure(NamedTuple):
    scoring: Callable[..., Scoring]  # of a Pairing and the parameters
    formula: str
    parameters: dict[str, Parameter]
    takes_weights: bool
    takes_windows: bool


MEASURES: dict[str, Measure] = {}
WEIGHTINGS: dict[str, dict[str, Parameter]] = {
    "tfidf": {},
    "bm25": {"k1": Parameter(1.2), "b": Parameter(0.75, 1)},
}
SHRINK = Parameter(0.0)


def measure(
    formula: str, *, weights: bool = True, windows: bool = True, **parameters: Parameter
) -> Callable[[Callable[..., Scoring]], None]:
    def register(scoring: Callable[..., Scoring]) -> None:
        MEASURES[scoring.__name__.replace("_", "-")] = Measure(scoring, formula, parameters, weights, windows)

    return register


@measure("d / (q_i^alpha * q_j^(1 - alpha) + h)", alpha=Parameter(0.5, 1), shrink=SHRINK)
def cosine(pair: Pairing, alpha: float, shrink: float) -> Scoring:
    if alpha == 0.5 and not shrink:  # the items' scales cancel, however extreme they are
        return pair.ratio_of_integers((pair.i.length, pair.j.length))
    return pair.ratio((pair.i.q_to_the(alpha), pair.j.q_to_the(1 - alpha)), (shrink, 1))


@measure("d / (q_i + q_j - d + h)", shrink=SHRINK)
def jaccard(pair: Pairing, shrink: float) -> Scoring:
    return pair.ratio((pair.i.q + shrink, 1), (1, pair.j.q), overlap=-1)


@measure("d / ((q_i + q_j) / 2 + h)", shrink=SHRINK)
def dice(pair: Pairing, shrink: float) -> Scoring:
    return pair.ratio((pair.i.q / 2 + shrink, 1), (0.5, pair.j.q))


@measure(
    "d / (d + alpha * (q_i - d) + beta * (q_j - d) + h)",
    alpha=Parameter(0.5),
    beta=Parameter(0.5),
    shrink=SHRINK,
)
def tversky(pair: Pairing, alpha: float, beta: float, shrink: float) -> Scoring:
    if max(alpha, beta) > 1:  # with weights, d may exceed q, and the divisor could fall below zero
        pair.refuse_weights("--measure tversky with --alpha or --beta above 1")
    return pair.ratio((alpha * pair.i.q + shrink, 1), (beta, pair.j.q), overlap=1 - alpha - beta)


@measure("d")
def count(pair: Pairing) -> Scoring:
    return pair.ratio((1, 1))


@measure("c / (n_i + h)", weights=False, shrink=SHRINK)
def confidence(pair: Pairing, shrink: float) -> Scoring:
    return pair.ratio((pair.i.n + shrink, 1))


@measure("c * U / ((n_i + h) * (n_j + h))", weights=False, shrink=SHRINK)
def lift(pair: Pairing, shrink: float) -> Scoring:
    return pair.ratio(((pair.i.n + shrink) / pair.customers, pair.j.n + shrink))


@measure("G(c, n_i - c, n_j - c, U - n_i - n_j + c) if c * U > n_i * n_j", weights=False, windows=False)
def llr(pair: Pairing) -> Scoring:
    return pair.likelihood()


@measure(
    "walk / (L_j^beta + h)", windows=False, alpha=Parameter(1.0, 4), beta=Parameter(0.5, 4), shrink=SHRINK
)
def rp3beta(pair: Pairing, alpha: float, beta: float, shrink: float) -> Scoring:
    return pair.walk(alpha).ratio((1, pair.j.total_to_the(beta) + shrink))


@measure("c - E", weights=False, windows=False)
def excess(pair: Pairing) -> Scoring:
    return pair.excess(constant=1.0)


@measure("(c - E) / E", weights=False, windows=False)
def excess_ratio(pair: Pairing) -> Scoring:
    return pair.excess(linear=1.0)


@measure("(c - E) / sqrt(E)", weights=False, windows=False)
def chi(pair: Pairing) -> Scoring:
    return pair.excess(root=1.0)
