"""A log that was spilled comes back a range of customers at a time.

Every rule about purchases looks at one customer's rows only, and the matrix has a row for each customer. So
the shares are sifted like whole logs, and their matrices are laid end to end.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.memory.budget import Budget
from alsobought.purchases import Times
from alsobought.reading.columns.gathering import Rows
from alsobought.reading.columns.spool import Spool

BUCKETS = 256  # ranges of customers; NumPy sorts one byte by radix
SHARE_ROWS = 1 << 24  # larger shares would only sort more slowly


def in_shares(rows: Rows) -> Iterator[Rows]:
    """A log in memory is its own single share."""
    if not isinstance(rows.buyers.numbers, Spool):
        yield rows
        return
    assert rows.budget is not None
    customers = len(rows.buyers.ids)
    width = -(-customers // BUCKETS) or 1
    spools = {role: column[0] for role, column in (rows.ids | rows.scalars).items()}
    edges = _sort_batches(rows, spools, width)
    totals = edges.sum(axis=0)
    row_bytes = rows.work_per_row + sum(spool.dtype.itemsize for spool in spools.values())

    first = 0
    while first < BUCKETS:
        rows.budget.require(int(totals[first + 1] - totals[first]) * row_bytes, "to sort the purchases")
        affordable = min(rows.budget.room() // (2 * row_bytes), SHARE_ROWS)  # the matrix grows meanwhile
        last = max(first + 1, int(totals.searchsorted(totals[first] + affordable, "right")) - 1)
        span = range(min(first * width, customers), min(last * width, customers))
        yield _share(rows, spools, edges[:, first], edges[:, last], span)
        first = last


def stacked(
    shares: Sequence[tuple[Sparse, Times | None]], budget: Budget | None
) -> tuple[Sparse, Times | None]:
    """The shares' matrices and times, end to end."""
    if len(shares) == 1:
        return shares[0]

    def joined(pieces: Iterable[Array]) -> Array:
        assert budget is not None
        pieces = list(pieces)
        budget.require(sum(piece.nbytes for piece in pieces), "for its matrix")
        return np.concatenate(pieces)

    def starts(of_shares: Iterable[Array]) -> Array:
        pieces = [np.zeros(1, np.int64)]
        for piece in filter(len, (each[1:] for each in of_shares)):
            piece += pieces[-1][-1]
            pieces.append(piece)
        return joined(pieces)

    matrices, times = [matrix for matrix, _ in shares], [times for _, times in shares if times is not None]
    values = None
    if any(each.values is not None for each in matrices):
        values = joined(
            np.broadcast_to(1.0, len(m.indices)) if m.values is None else m.values for m in matrices
        )
    matrix = Sparse(
        starts(m.starts for m in matrices), joined(m.indices for m in matrices), values, matrices[0].width
    )
    return matrix, Times(starts(t.starts for t in times), joined(t.moments for t in times)) if times else None


def _sort_batches(rows: Rows, spools: dict[str, Spool], width: int) -> Array:
    """Sort each batch by bucket where it lies. Gives int64[batches, BUCKETS + 1]: where the buckets begin."""
    assert rows.budget is not None
    origins = Spool(np.int64)
    origins.spill(rows.budget.spill_to)
    edges, done = np.zeros((len(rows.buyers.numbers), BUCKETS + 1), np.int64), 0
    for nth, customers in enumerate(rows.buyers.numbers):
        buckets = (customers // width).astype(np.uint8)
        guests = np.flatnonzero(customers < 0)
        buckets[guests] = guests % BUCKETS  # they are left out in any share, and may be most of a log
        order = buckets.argsort(kind="stable")
        edges[nth, 1:] = buckets.take(order).searchsorted(np.arange(BUCKETS, dtype=np.uint8), "right")
        for spool in spools.values():
            spool[nth] = spool[nth].take(order)
        if rows.scalars:  # only a message about a number or a time names its row
            origins.append(done + order)
        done += len(order)
    if rows.scalars:
        spools["origin"] = origins
    return edges


def _share(rows: Rows, spools: dict[str, Spool], starts: Array, stops: Array, customers: range) -> Rows:
    count = int((stops - starts).sum())
    columns = {role: np.empty(count, spool.dtype) for role, spool in spools.items()}
    done = 0
    for nth, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
        for role, spool in spools.items():
            spool.read_into(columns[role][done : done + stop - start], nth, start)
        done += stop - start
    return replace(
        rows,
        count=count,
        ids={role: column._replace(numbers=columns[role]) for role, column in rows.ids.items()},
        scalars={role: column._replace(values=columns[role]) for role, column in rows.scalars.items()},
        customers=customers,
        origins=columns.get("origin"),
    )
