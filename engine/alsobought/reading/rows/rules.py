"""What a purchase is: from the rows that count to Purchases, on the host or on a device."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alsobought.arrays import firsts, pick
from alsobought.contract import Array, Sparse, to_host
from alsobought.days import DayCounter
from alsobought.errors import InputError
from alsobought.ids import Ids
from alsobought.options.reading import GUEST_NUMBERS, NONE
from alsobought.purchases import Newest, Purchases, Times
from alsobought.reading.pairs import ITEM_BITS, ITEM_MASK, distinct, pair_keys, summed, timed, to_sparse
from alsobought.reading.rows.basket_customers import BasketCustomers
from alsobought.reading.rows.shares import stacked
from alsobought.reading.rows.sieve import Sieve
from alsobought.summary import Robot, Summary, counted

GUEST_RATIO = 10  # customer 0 or -1 with this many times the items of anyone else is probably all the guests
BYTES_PER_ID = 40  # for the counts and marks of each customer and item


class _Kind(NamedTuple):
    """The purchases of one kind of event."""

    matrix: Sparse
    times: Times | None


def to_purchases(sieve: Sieve, keep_times: bool) -> Purchases:
    rows = sieve.log
    pieces: list[list[_Kind]] = [[] for _ in sieve.kinds or [None]]
    labels, newest = _Labels(), []
    by_day = DayCounter(len(rows.ids["item"].ids)) if rows.reading.since or rows.reading.until else None
    by_basket = BasketCustomers(sieve) if sieve.per == "basket" and "user" in rows.ids else None
    for share in sieve.shares():
        for of_kind, kind in zip(pieces, sieve.kinds or [None], strict=True):
            of_kind.append(_collect(sieve, kind, share, keep_times))
        if "label" in rows.ids:
            labels.count(sieve)
        if by_basket is not None:
            by_basket.add(sieve)
        if by_day is not None:
            by_day.add(sieve.moments, sieve.items.numbers, sieve.kept)
        if keep_times and bool(sieve.kept.any()):
            newest.append(_newest(sieve))
    _require_rows(sieve)
    kinds = [_Kind(*stacked(of_kind, rows.budget)) for of_kind in pieces]
    del pieces, of_kind
    if rows.budget is not None:
        ids = [column.ids.values for column in (rows.buyers, rows.ids["item"])]
        rows.budget.require(sum(BYTES_PER_ID * len(each) + each.nbytes for each in ids), "for its matrix")

    histories = [to_host(rows.xp.diff(kind.matrix.starts)) for kind in kinds]
    if len(kinds) == 2 and not np.logical_and(*histories).any():
        raise InputError(
            f"{rows.name}: nobody has both {rows.reading.from_event!r} and {rows.reading.to_event!r} "
            "events, so the two kinds share no customer. Check that both use the same ids."
        )
    _refuse_guest_numbers(sieve, sieve.customers.ids, sum(histories), sieve.per, "items")
    if by_basket is not None:
        _refuse_guest_numbers(sieve, rows.ids["user"].ids, by_basket.baskets(), "customer", "orders")

    active = sum(histories) > 0
    kinds = [kind._replace(matrix=_with_rows(kind.matrix, active)) for kind in kinds]
    sold = sum(to_host(kind.matrix.column_counts) for kind in kinds) > 0
    *first, second = (kind._replace(matrix=_with_columns(kind.matrix, sold)) for kind in kinds)
    customers = sieve.customers.ids.where(active)
    return Purchases(
        matrix=second.matrix,
        times=second.times,
        from_matrix=first[0].matrix if first else None,
        from_times=first[0].times if first else None,
        items=sieve.items.ids.where(sold),
        customers=customers,
        basket_customers=None if by_basket is None else by_basket.numbers(active),
        labels=labels.commonest(rows.ids["label"].ids, sold) if "label" in rows.ids else None,
        unkept=rows.unkept,
        guessed=rows.guessed,
        days=() if by_day is None else by_day.days(),
        newest=max(newest, default=None),
        reading=rows.reading.storable(),
        summary=Summary(
            columns=rows.columns,
            per=sieve.per,
            rows_read=rows.count + rows.titles,
            rows_counted=sieve.counted,
            left_out=sieve.left_out,
            customers=second.matrix.height,
            items=second.matrix.width,
            pairs=sum(len(kind.matrix.indices) for kind in kinds),
            robot=Robot.among(customers, second.matrix),
        ),
    )


def _collect(sieve: Sieve, kind: int | None, share: range, keep_times: bool) -> _Kind:
    """Buying twice counts once, or adds up under a weight. A sum of 0 is no purchase, as in a matrix."""
    xp = sieve.xp
    rows = sieve.kept if kind is None else sieve.kept & (sieve.rows.ids["event"].numbers == kind)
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
    matrix = to_sparse(keys, weights, (len(share), len(sieve.items.ids)), xp, share.start)
    moments = sieve.moments if keep_times else None
    return _Kind(matrix, None if moments is None else timed(sieve.keys(rows), moments[rows], xp))


def _require_rows(sieve: Sieve) -> None:
    rows = sieve.log
    if rows.count == 0:
        raise InputError(f"{rows.name} has columns but no rows. Check the export that made it.")
    if not sieve.counted:
        reasons = "; ".join(f"{counted(count, 'row')}: {reason}" for reason, count in sieve.left_out.items())
        columns = ", ".join(f"--{role} {name!r}" for role, name in rows.columns.items())
        raise InputError(
            f"No row of {rows.name} counts. Left out: {reasons}. Check the filters and {columns}."
        )


def _refuse_guest_numbers(sieve: Sieve, ids: Ids, sizes: Array, who: str, what: str) -> None:
    """Ask about an id 0 or -1 that has far more of `what` than any other. `sizes` has each id's number."""
    suspects = {id: at for id in GUEST_NUMBERS if (at := ids.find(id)) is not None}
    if not suspects or NONE in (sieve.reading.missing or "").split(","):
        return
    longest = int(np.delete(sizes, list(suspects.values())).max(initial=0))
    if guests := [id for id, at in suspects.items() if 0 < GUEST_RATIO * longest <= sizes[at]]:
        missing = ",".join(filter(None, [sieve.reading.missing, *guests]))
        raise InputError(
            f"{sieve.rows.name}: {who} {guests[0]} has {sizes[suspects[guests[0]]]:,} {what} and no "
            f"other has more than {longest:,}, so it may stand for every guest. Give --missing {missing} "
            f"to leave it out, or --missing {NONE} if it is one {who}."
        )


def _with_rows(matrix: Sparse, chosen: Array) -> Sparse:
    """The others are empty."""
    return replace(matrix, starts=matrix.starts[matrix.xp.asarray(np.append(chosen, True))])


def _with_columns(matrix: Sparse, chosen: Array) -> Sparse:
    """The others are empty. The entries are renumbered in place, since the matrix was just made."""
    if chosen.all():
        return matrix
    numbers = matrix.xp.asarray(np.cumsum(chosen, dtype=np.int32) - 1)
    for piece in matrix.pieces():
        matrix.indices[piece] = numbers[matrix.indices[piece]]
    return replace(matrix, width=int(chosen.sum()))


class _Labels:
    """How often each item has each label, among the rows that count."""

    def __init__(self) -> None:
        self._keys: Array = np.empty(0, np.int64)
        self._counts: Array = np.empty(0)

    def count(self, sieve: Sieve) -> None:
        xp, labels = sieve.xp, sieve.rows.ids["label"].numbers
        rows = sieve.kept & (labels >= 0)
        keys = pair_keys(sieve.items.numbers[rows], labels[rows])
        keys.sort()
        starts = xp.flatnonzero(firsts(keys, xp))
        counts, keys = np.diff(to_host(starts), append=len(keys)), to_host(keys.take(starts))
        self._keys, self._counts = summed(np.append(self._keys, keys), np.append(self._counts, counts), np)

    def commonest(self, labels: Ids, sold: Array) -> pa.Array:
        """Each item's most frequent label; of equally frequent ones, the first."""
        keys = self._keys[np.lexsort((-self._counts, self._keys >> ITEM_BITS))]
        best = keys[firsts(keys >> ITEM_BITS, np)]
        chosen = np.full(len(sold), -1)
        chosen[best >> ITEM_BITS] = best & ITEM_MASK
        return pick(labels.values, chosen[sold])


def _newest(sieve: Sieve) -> Newest:
    moments = sieve.xp.where(sieve.kept, sieve.moments, np.iinfo(np.int64).min)
    row = int(moments.argmax())
    return Newest(int(moments[row]), sieve.rows.place(row))
