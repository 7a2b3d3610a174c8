"""Blocks of text are parsed side by side, and their rows come out in order, in batches of a good size."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias

import pyarrow as pa

from alsobought.errors import InputError
from alsobought.machine import allowed_threads
from alsobought.reading.log import Batches

MOST_PARSERS = 8  # more would only wait for the columns' threads
BATCH_BYTES = 1 << 23  # a batch has fixed costs, such as parsing its distinct dates


Parser: TypeAlias = Callable[[bytes], tuple[pa.Table, int]]  # and the rows that an editor would count


class BadRow(Exception):
    """Its number counts from 0 in its block, since the blocks before it may not be parsed yet."""

    def __init__(self, row: int, fault: str) -> None:
        self._row, self._fault = row, fault

    def at(self, name: str, first_row: int) -> InputError:
        return InputError(f"{name}, row {first_row + self._row:,}: {self._fault}")


def parsed(name: str, first_row: int, blocks: Iterator[bytes], parse: Parser) -> Batches:
    held: list[pa.Table] = []
    try:
        for table, rows in _ahead(blocks, parse):
            if held and (table.schema != held[0].schema or sum(each.nbytes for each in held) > BATCH_BYTES):
                yield _joined(held)
                held = []
            held.append(table)
            first_row += rows
    except BadRow as bad:
        raise bad.at(name, first_row) from None
    if held:
        yield _joined(held)


def _joined(tables: list[pa.Table]) -> list[pa.Array]:
    return [column.combine_chunks() for column in pa.concat_tables(tables).columns]


def _ahead(blocks: Iterator[bytes], parse: Parser) -> Iterator[tuple[pa.Table, int]]:
    threads = min(pa.cpu_count(), allowed_threads(), MOST_PARSERS)
    pending: deque[Future[tuple[pa.Table, int]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for block in blocks:
                pending.append(pool.submit(parse, block))
                if len(pending) >= 2 * threads - 1:
                    yield pending.popleft().result()
        except InputError:  # a bad row before it may be the cause
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
