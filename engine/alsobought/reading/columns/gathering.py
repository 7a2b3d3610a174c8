"""Batches become one small number a row and role. The text of a log is never held whole."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from alsobought.contract import Array, Namespace
from alsobought.errors import InputError
from alsobought.machine import allowed_threads
from alsobought.memory.budget import Budget
from alsobought.options.reading import NONE, ROLES, Reading
from alsobought.reading.columns.amounts import Amounts, Quantities
from alsobought.reading.columns.moments import Moments
from alsobought.reading.columns.numbering import IdColumn, Numbered
from alsobought.reading.columns.scalars import ScalarColumn, Scalars
from alsobought.reading.log import Log, UnusableColumn, blaming
from alsobought.reading.roles import NOBODY, Roles, candidates

T = TypeVar("T")

# The most bytes that a row takes on its way into the matrix, beyond its own numbers: any row, and by role.
WORK = 20
WORK_FOR = {"weight": 56, "time": 8, "clock": 24, "label": 16, "event": 8}
WORK_FOR_KEPT_TIMES = 64
BATCHES_HELD = 5  # one is taken in while the next is read, and both have temporary copies

Extras: TypeAlias = Callable[[Log], dict[str, int]]  # further columns of ids, by names of the caller's


@dataclass
class Rows:
    """Every row of the logs, whether it counts or not."""

    reading: Reading  # with the columns that were guessed
    columns: dict[str, str]  # role: name
    xp: Namespace
    unkept: tuple[str, ...]  # as in Purchases
    guessed: tuple[str, ...]  # likewise
    count: int = 0
    titles: int = 0  # rows above a header, which `count` does not include
    ids: dict[str, Numbered] = field(default_factory=dict)
    scalars: dict[str, Scalars] = field(default_factory=dict)
    logs: list[tuple[int, str, int]] = field(default_factory=list)  # first row here, name, first row there
    budget: Budget | None = None
    may_spill: bool = True  # or a log that is too long for the budget is refused
    work_per_row: int = 0  # bytes
    customers: range | None = None  # the numbers of those whose rows these are, if not everybody's
    origins: Array | None = None  # with that, each row's number in the logs, if there are scalars

    @property
    def buyers(self) -> Numbered:
        """The customers, or the baskets that take their place."""
        return self.ids["basket" if self.reading.per == "basket" else "user"]

    @property
    def without_times(self) -> str:
        """A further way out of trouble with dates that nobody asked for."""
        asked = "time" not in self.guessed or self.reading.since or self.reading.until
        return "" if asked else f" If the job needs no times, give --time {NONE}."

    def origin(self, row: int) -> int:
        return row if self.origins is None else int(self.origins[row])

    @property
    def name(self) -> str:
        return self.logs[0][1] + (f" (and {len(self.logs) - 1:,} more)" if self.logs[1:] else "")

    def place(self, row: int) -> str:
        """Where the user finds a row."""
        row = self.origin(row)
        start, name, first_row = self.logs[bisect_right(self.logs, row, key=lambda log: log[0]) - 1]
        return f"{name}, row {row - start + first_row:,}"


def gather(
    logs: Iterable[Log],
    reading: Reading,
    keep_times: bool,
    *,
    budget: Budget | None = None,
    may_spill: bool = True,
    threads: int | None = None,
    extras: Extras = lambda log: {},
) -> Rows:
    """Each role has a thread, which takes one batch while the next is read. Short of threads, it waits."""
    rows, names = None, {}
    gatherers: dict[str, IdColumn | ScalarColumn] = {}
    limit = threads if threads is not None and threads < allowed_threads() else None
    with ThreadPoolExecutor(limit or len(ROLES)) as pool, _arrow_threads(limit):
        for log in logs:
            positions = Roles(log, reading, keep_times).positions
            rows = rows or replace(_start(log, positions, reading, keep_times, budget), may_spill=may_spill)
            for role in sorted(positions.keys() ^ rows.columns.keys()):
                raise InputError(
                    f"Only one of {rows.logs[0][1]} and {log.name} has a column for --{role}. "
                    f"Give the files the same columns, or give --{role} {NONE}."
                )
            rows.logs.append((rows.count, log.name, log.first_row))
            rows.titles += log.titles
            positions |= extras(log)
            for role, at in positions.items():
                names[role] = log.columns[at]
                gatherers[role] = gatherers.get(role) or _gatherer(role, reading, log.xp, rows.budget)

            submit = pool.submit if log.xp is np else _at_once
            wanted = sorted(set(positions.values()))
            work: dict[str, Future[Any]] = {}
            for batch in filter(lambda batch: len(batch[0]), log.batches(wanted)):
                _results(work, log.name, names, rows)
                rows.count += len(batch[0])
                _spill_if_short(rows, gatherers.values(), batch)
                work = {
                    role: submit(gatherers[role].add, batch[wanted.index(at)], log.typed)
                    for role, at in positions.items()
                }
                if limit:
                    wait(work.values())
            _results(work, log.name, names, rows)

        assert rows is not None
        _spill_if_short(rows, gatherers.values(), [])
        if gatherers["item"].spool.spilled:  # then the columns must not all finish at once
            submit = _at_once
        work = {role: submit(gatherer.finish) for role, gatherer in gatherers.items()}
        for role, column in _results(work, rows.name, names, rows).items():
            (rows.ids if isinstance(column, Numbered) else rows.scalars)[role] = column
    return rows


@contextmanager
def _arrow_threads(limit: int | None) -> Iterator[None]:
    """Arrow has one pool for the whole process."""
    before = pa.cpu_count()
    if limit is None or limit >= before:  # so a read that starts during another never restores its limit
        yield
        return
    pa.set_cpu_count(limit)
    try:
        yield
    finally:
        pa.set_cpu_count(before)


def _start(
    log: Log, positions: dict[str, int], reading: Reading, keep_times: bool, budget: Budget | None
) -> Rows:
    columns = {role: log.columns[positions[role]] for role in ROLES if role in positions}
    # A position stays one: were the header a row of data after all, its cells would name a customer.
    guessed = {role: name for role, name in columns.items() if not (getattr(reading, role) or "").isdecimal()}
    settled: dict[str, Any] = {role: name for role, name in guessed.items() if log.columns.count(name) == 1}
    per = "basket" if "basket" in positions else "customer"
    kept = {"time": keep_times, "basket": per == "basket"}
    work = WORK + sum(WORK_FOR.get(role, 0) for role in positions) + WORK_FOR_KEPT_TIMES * keep_times
    return Rows(
        replace(reading, per=per, **settled),
        columns,
        log.xp,
        unkept=tuple(role for role in kept if not kept[role] and candidates(log, reading, role)),
        guessed=tuple(name for name in (*ROLES, "per") if getattr(reading, name) is None),
        budget=budget if log.xp is np else None,
        work_per_row=work,
    )


def _spill_if_short(rows: Rows, gatherers: Collection[IdColumn | ScalarColumn], batch: Sequence[Any]) -> None:
    """The rows go to files as soon as the budget could not take them through the rules in one piece."""
    if (budget := rows.budget) is None:
        return
    reading = BATCHES_HELD * sum(column.nbytes + 8 * len(column) for column in batch)
    ids = sum(each.memory() for each in gatherers if isinstance(each, IdColumn))
    in_memory = [each.spool for each in gatherers if not each.spool.spilled]
    whole = ids + rows.count * rows.work_per_row
    if not rows.may_spill:
        budget.require(max(reading + ids, whole), "to hold the log's rows", "give a shorter log")
    elif in_memory and not budget.fits(reading + whole):
        for spool in in_memory:
            spool.spill(budget.spill_to)
    budget.require(reading, "to read the log")


def _gatherer(role: str, reading: Reading, xp: Namespace, budget: Budget | None) -> IdColumn | ScalarColumn:
    match role:
        case "user" | "basket":
            return IdColumn(xp, absent=NOBODY, padded=reading.exclude_users is None, budget=budget)
        case "item":
            return IdColumn(xp, padded=reading.exclude_items is None, budget=budget)
        case "label":
            return IdColumn(xp, words=True, budget=budget)
        case "time":
            return Moments(reading.date_format, xp)
        case "clock":
            return Moments(None, xp, clock=True)
        case "weight":
            return Amounts(reading.decimal, xp)
        case "quantity":
            return Quantities(reading.decimal, xp)
        case "event":
            return IdColumn(xp, budget=budget)
    return IdColumn(xp, absent=NOBODY, budget=budget)


def _at_once(function: Callable[..., T], /, *arguments: Any) -> Future[T]:
    """On the caller's thread, which for work on a GPU holds the choice of device."""
    future: Future[T] = Future()
    try:
        future.set_result(function(*arguments))
    except UnusableColumn as fault:
        future.set_exception(fault)
    return future


def _results(work: dict[str, Future[Any]], file: str, columns: dict[str, str], rows: Rows) -> dict[str, Any]:
    results, ways_out = {}, {"time": rows.without_times}
    if rows.reading.per == "basket":
        ways_out["user"] = f" To count orders whoever placed them, give --user {NONE}."
    for role, future in work.items():
        with blaming(file, columns[role], ways_out.get(role, "")):
            results[role] = future.result()
    return results
