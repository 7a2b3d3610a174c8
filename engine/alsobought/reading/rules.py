"""What a purchase is: from the rows that count to Purchases, on the host or on a device."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alsobought.arrays import firsts, pick
from alsobought.contract import Array, Sparse
from alsobought.contract.sparse import to_host
from alsobought.errors import InputError
from alsobought.options.reading import GUEST_NUMBERS, NONE
from alsobought.purchases import Newest, Purchases, Times
from alsobought.reading.numbering import Numbered
from alsobought.reading.pairs import (
    ITEM_BITS,
    ITEM_MASK,
    distinct,
    pair_keys,
    summed,
    timed,
    to_sparse,
)
from alsobought.reading.sieve import Sieve
from alsobought.summary import Robot, Summary, counted

GUEST_RATIO = 10  # customer 0 or -1 with this many times the items of anyone else is probably all the guests


class _Kind(NamedTuple):
    """The purchases of one kind of event."""

    matrix: Sparse
    times: Times | None


def to_purchases(sieve: Sieve, keep_times: bool) -> Purchases:
    rows = sieve.rows
    chosen = [rows.ids["event"].numbers == kind for kind in sieve.kinds] or [sieve.kept]
    kinds = [_collect(sieve, rows_of_kind, keep_times) for rows_of_kind in chosen]
    _require_rows(sieve)

    histories = [to_host(rows.xp.diff(kind.matrix.starts)) for kind in kinds]
    if len(kinds) == 2 and not np.logical_and(*histories).any():
        raise InputError(
            f"{rows.name}: nobody has both {rows.reading.from_event!r} and {rows.reading.to_event!r} "
            "events, so the two kinds share no customer. Check that both use the same ids."
        )
    _refuse_guest_numbers(sieve, sum(histories))

    active = sum(histories) > 0
    sold = sum(to_host(kind.matrix.column_counts) for kind in kinds) > 0
    *first, second = (kind._replace(matrix=_narrowed(kind.matrix, active, sold)) for kind in kinds)
    customers = sieve.customers.ids.where(active)
    return Purchases(
        matrix=second.matrix,
        times=second.times,
        from_matrix=first[0].matrix if first else None,
        from_times=first[0].times if first else None,
        items=sieve.items.ids.where(sold),
        customers=customers,
        labels=_labels(sieve, rows.ids["label"], sold) if "label" in rows.ids else None,
        newest=_newest(sieve) if keep_times else None,
        reading=rows.reading.storable(),
        summary=Summary(
            columns=rows.columns,
            per=sieve.per,
            rows_read=rows.count + rows.titles,
            rows_counted=int(rows.xp.count_nonzero(sieve.kept)),
            left_out=sieve.left_out,
            customers=second.matrix.height,
            items=second.matrix.width,
            pairs=sum(len(kind.matrix.indices) for kind in kinds),
            robot=Robot.among(customers, second.matrix),
        ),
    )


def _collect(sieve: Sieve, rows: Array, keep_times: bool) -> _Kind:
    """Buying twice counts once, or adds up under a weight. A sum of 0 is no purchase, as in a matrix."""
    xp, rows = sieve.xp, rows & sieve.kept
    if column := sieve.rows.scalars.get("weight"):
        keys, weights = summed(sieve.keys(rows), column.values[rows], xp)

        def rows_of(pairs: Array) -> Array:
            return rows & xp.isin(pair_keys(sieve.customers.numbers, sieve.items.numbers), keys[pairs])

        if not bool(xp.isfinite(weights).all()):
            fault = "and others for the same item add up to more than a float holds"
            sieve.refuse(rows_of(~xp.isfinite(weights)), "weight", fault, "Scale the weights down.")
        if not bool(weights.all()):
            sieve.leave_out("weights that add up to 0", rows_of(weights == 0))
            keys, weights, rows = keys[weights != 0], weights[weights != 0], rows & sieve.kept
    else:
        keys, weights = distinct(sieve.keys(rows), xp), None
    matrix = to_sparse(keys, weights, (len(sieve.customers.ids), len(sieve.items.ids)), xp)
    moments = sieve.moments if keep_times else None
    return _Kind(matrix, None if moments is None else timed(sieve.keys(rows), moments[rows], xp))


def _require_rows(sieve: Sieve) -> None:
    rows = sieve.rows
    if rows.count == 0:
        raise InputError(f"{rows.name} has columns but no rows. Check the export that made it.")
    if not bool(sieve.kept.any()):
        reasons = "; ".join(f"{counted(count, 'row')}: {reason}" for reason, count in sieve.left_out.items())
        columns = ", ".join(f"--{role} {name!r}" for role, name in rows.columns.items())
        raise InputError(
            f"No row of {rows.name} counts. Left out: {reasons}. Check the filters and {columns}."
        )


def _refuse_guest_numbers(sieve: Sieve, histories: Array) -> None:
    suspects = {id: at for id in GUEST_NUMBERS if (at := sieve.customers.ids.find(id)) is not None}
    if not suspects or NONE in (sieve.reading.missing or "").split(","):
        return
    longest = int(np.delete(histories, list(suspects.values())).max(initial=0))
    if guests := [id for id, at in suspects.items() if 0 < GUEST_RATIO * longest <= histories[at]]:
        missing = ",".join(filter(None, [sieve.reading.missing, *guests]))
        raise InputError(
            f"{sieve.rows.name}: {sieve.per} {guests[0]} has {histories[suspects[guests[0]]]:,} items and no "
            f"other has more than {longest:,}, so it may stand for every guest. Give --missing {missing} "
            f"to leave it out, or --missing {NONE} if it is one {sieve.per}."
        )


def _narrowed(matrix: Sparse, customers: Array, items: Array) -> Sparse:
    """The matrix with only the chosen rows and columns. The others are empty."""
    xp = matrix.xp
    if not customers.all():
        matrix = replace(matrix, starts=matrix.starts[xp.asarray(np.append(customers, True))])
    if not items.all():
        numbers = xp.asarray(np.cumsum(items, dtype=np.int32) - 1)
        matrix = replace(matrix, indices=numbers.take(matrix.indices), width=int(items.sum()))
    return matrix


def _labels(sieve: Sieve, labels: Numbered, sold: Array) -> pa.Array:
    """Each item's most frequent label among the rows that count; of equally frequent ones, the first."""
    xp, rows = sieve.xp, sieve.kept & (labels.numbers >= 0)
    keys = pair_keys(sieve.items.numbers[rows], labels.numbers[rows])
    keys.sort()
    starts = xp.flatnonzero(firsts(keys, xp))
    counts, keys = np.diff(to_host(starts), append=len(keys)), to_host(keys.take(starts))
    keys = keys[np.lexsort((-counts, keys >> ITEM_BITS))]
    best = keys[firsts(keys >> ITEM_BITS, np)]
    chosen = np.full(len(sold), -1)
    chosen[best >> ITEM_BITS] = best & ITEM_MASK
    return pick(labels.ids.values, chosen[sold])


def _newest(sieve: Sieve) -> Newest:
    moments = sieve.xp.where(sieve.kept, sieve.moments, np.iinfo(np.int64).min)
    row = int(moments.argmax())
    return Newest(int(moments[row]), sieve.rows.place(row))
