"""The Job that computes a related-items table."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from alsobought.contract import Job, Namespace, Sparse, Windows
from alsobought.memory.budget import Budget
from alsobought.options.measures import MEASURES
from alsobought.options.settings import Settings, length_of
from alsobought.planning.decay import decayed
from alsobought.planning.filters import filtered
from alsobought.planning.pairing import Pairing, Scoring, Side
from alsobought.planning.weighting import weighted, weighted_ones
from alsobought.purchases import Purchases, Times
from alsobought.reading import read


def read_for(
    source: Any,
    settings: Settings,
    xp: Namespace,
    options: dict[str, Any],
    budget: Budget | None = None,
    threads: int | None = None,
) -> Purchases:
    """Read what these settings need of a source. `options` are the fields of `Reading`."""
    if settings.text is None:
        return read(source, keep_times=settings.needs_times, threads=threads, xp=xp, budget=budget, **options)
    from alsobought.planning.words import read_words

    return read_words(source, settings.text, options, budget or Budget())


def plan(purchases: Purchases, settings: Settings, xp: Namespace = np, budget: Budget | None = None) -> Job:
    """The job for a back end whose arrays are `xp`'s. Its rows and columns are `purchases.items`."""
    job = scored_job(purchases, settings, scoring(pairing(purchases, settings, xp), settings))
    return filtered(job, purchases, settings, budget)


def pairing(purchases: Purchases, settings: Settings, xp: Namespace = np) -> Pairing:
    """The items on both sides of a pair, with their weights."""
    kinds = [each for each in (purchases.from_matrix, purchases.matrix) if each is not None]
    matrices = [matrix.on(xp) for matrix in kinds]
    if settings.half_life is not None:
        assert purchases.newest is not None
        half_life = length_of("half_life", settings.half_life)
        matrices = decayed(matrices, _times(purchases, xp), purchases.newest, half_life)
    weigh = partial(weighted, settings=settings) if settings.weighting else None
    sides = [Side(matrix, purchases.items, weigh) for matrix in matrices]
    if weigh:
        for side in sides:
            side.require_positive(f"--weighting {settings.weighting}")
        if len(sides) == 1 and matrices[0].values is None:
            sides = [replace(sides[0], prepared=vectors) for vectors in weighted_ones(matrices[0], settings)]

    sources = settings.flags("weighting", "half_life", "text")
    if purchases.reading is not None and purchases.reading.weight is not None:
        sources.append(f"--weight {purchases.reading.weight}")
    elif any(matrix.values is not None for matrix in kinds):
        sources.append("a matrix's weights (pass `matrix != 0` to count customers)")
    return Pairing(sides[0], sides[-1], sources[0] if sources else None)


def scoring(pair: Pairing, settings: Settings) -> Scoring:
    measure = MEASURES[settings.measure]
    if not measure.takes_weights:
        pair.refuse_weights(f"--measure {settings.measure}")
    for window in settings.flags("within", "ordered"):
        pair.refuse_weights(window)
    return measure.scoring(pair, **settings.measure_parameters)


def scored_job(purchases: Purchases, settings: Settings, scoring: Scoring) -> Job:
    """The job before any filter but the least support."""
    left, right = scoring.pair.i.vectors.matrix, scoring.pair.j.vectors.matrix
    xp, items, row_terms, windows = left.xp, right.width, scoring.row_terms, None
    if spans := settings.spans:
        times = _times(purchases, xp)
        windows = Windows(*times[0], *times[-1], xp.asarray(np.array(spans, np.int64)), settings.ordered)
        row_terms = row_terms * len(spans)  # a customer counts by the share of the windows, not their number
    return Job(
        left=left,
        right=right,
        form=scoring.form,
        row_terms=row_terms,
        column_terms=scoring.column_terms,
        k=min(settings.k, max(items, 1)),
        min_support=min(settings.min_support or purchases.default_min_support, 2**31 - 1),
        exclusions=Sparse.identity(items, xp),
        windows=windows,
    )


def _times(purchases: Purchases, xp: Namespace) -> list[Times]:
    """Those of each kind of event."""
    return [times.on(xp) for times in (purchases.from_times, purchases.times) if times is not None]
