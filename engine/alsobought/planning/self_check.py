"""Planning on a device, held to planning on the host.

A GPU plans with CuPy's operations in place of NumPy's, and a difference between the two would give a wrong
table in silence. So before a job is planned there, a tiny shop is planned on both sides with the job's own
settings, and the two results must have the same bits.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from alsobought.contract import Array, Job, Namespace, Sparse, to_host
from alsobought.errors import InputError, SelfCheckError, SettingsError
from alsobought.ids import Positions
from alsobought.options.settings import Settings, length_of
from alsobought.planning.filters import within_groups
from alsobought.planning.plan import plan
from alsobought.purchases import Newest, Purchases, Times
from alsobought.summary import Summary

CUSTOMERS, ITEMS = 90, 24
EXTREME_BITS = 140  # weights reach this power of two and its inverse, both beyond float32
HALF_LIFE, HALF_LIVES = "1h", 160  # the oldest purchases decay to less than any float32
NEWEST = 1_700_000_000 * 10**6


def check_planning(purchases: Purchases, settings: Settings, xp: Namespace) -> None:
    """Raise `SelfCheckError` unless `xp` plans a job of this kind as NumPy does. Each kind is tried once."""
    kind = replace(
        settings,
        k=1,
        min_support=1,
        candidates=None,
        only_items=None,
        same=None,
        different=None,
        half_life=settings.half_life and HALF_LIFE,
    )
    matrices = (each for each in (purchases.matrix, purchases.from_matrix) if each is not None)
    weight_types = tuple(None if each.values is None else each.values.dtype.name for each in matrices)
    _check(xp, kind, weight_types, settings.same is not None)


@cache
def _check(xp: Namespace, settings: Settings, weight_types: tuple[str | None, ...], grouped: bool) -> None:
    def outcome(shop: Purchases, side: Namespace) -> Any:
        try:
            job = plan(shop, settings, side)
        except (InputError, SettingsError) as error:  # the real job meets it too, and words it better
            return str(error)
        if grouped:
            job = within_groups(job, side.asarray(np.arange(ITEMS, dtype=np.int32) % 3))
        return job.form, [to_host(array).tobytes() for array in _arrays(job) if array is not None]

    for extreme in (False, True) if any(weight_types) else (False,):
        shop = _tiny_shop(weight_types, extreme)
        if outcome(shop, xp) != outcome(shop, np):
            raise SelfCheckError("it weighs a small shop's purchases differently from the CPU")


def _tiny_shop(weight_types: tuple[str | None, ...], extreme: bool) -> Purchases:
    """Purchases with one matrix for each type of weight. Every item was last bought at another time."""
    rng = np.random.default_rng(0)
    half_life = length_of("half_life", HALF_LIFE)

    def kind_of_event(weight_type: str | None) -> tuple[Sparse, Times]:
        bought = rng.random((CUSTOMERS, ITEMS)) < np.geomspace(0.02, 0.9, CUSTOMERS)[:, None]
        starts, items = np.append(0, bought.sum(axis=1).cumsum()), bought.nonzero()[1].astype(np.int32)
        places = items / (ITEMS - 1)
        weights = None if weight_type is None else _weights(np.dtype(weight_type), places, extreme, rng)
        ages = (places * HALF_LIVES + rng.random(len(items))) * half_life
        times = Times(np.arange(len(items) + 1), NEWEST - ages.astype(np.int64))
        return Sparse(starts, items, weights, ITEMS), times

    (matrix, times), *others = map(kind_of_event, weight_types)
    from_matrix, from_times = others[0] if others else (None, None)
    return Purchases(
        matrix=matrix,
        times=times,
        from_matrix=from_matrix,
        from_times=from_times,
        newest=Newest(NEWEST, "the self-check"),
        items=Positions(ITEMS),
        customers=Positions(CUSTOMERS),
        summary=Summary(rows_read=0, rows_counted=0, customers=CUSTOMERS, items=ITEMS, pairs=0),
    )


def _weights(dtype: np.dtype[Any], places: Array, extreme: bool, rng: np.random.Generator) -> Array:
    """Small whole numbers, or weights whose size runs over the type's range as `places` go from 0 to 1."""
    if not extreme or dtype.kind == "b":
        return rng.integers(1, 6, len(places)).astype(dtype)
    if dtype.kind == "f":
        bits = min(EXTREME_BITS, np.finfo(dtype).maxexp - 4) * (1 - 2 * places)
    else:
        bits = (np.iinfo(dtype).bits - 3) * places
    return ((1 + rng.random(len(places))) * 2.0**bits).astype(dtype)


def _arrays(job: Job) -> Iterator[Array | None]:
    for operand in (job.left, job.right):
        yield from (operand.starts, operand.indices, operand.values, operand.column_counts)
    yield from (job.row_terms, job.column_terms)
    if job.windows is not None:
        yield from job.windows[:-1]
