"""Dates and times, as microseconds since 1970 in UTC. A time without a zone is taken as UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import to_arrow, to_numpy
from alsobought.contract import Array, Namespace
from alsobought.errors import SettingsError
from alsobought.reading.columns.amounts import parse_numbers
from alsobought.reading.columns.cells import as_text, cast_or_none, is_text, whole_numbers
from alsobought.reading.columns.scalars import ScalarColumn, Scalars
from alsobought.reading.log import Column, UnusableColumn

SECOND = 1_000_000
DAY = 86_400 * SECOND
NO_TIME = np.int64(np.iinfo(np.int64).min)
UNREADABLE_TIME = NO_TIME + 1

_WAYS = ("day-first", "month-first", "epoch", "excel", "%y-%m-%d")  # 24-03-25 may start with its year
_EXCEL_1970 = 25_569  # spreadsheets count days from 1900
_EXCEL_DAYS = (20_000, 80_000)  # 1954 to 2119
_FIRST_EPOCH = 10**8  # March 1973; a smaller number is more likely a count of days, or a date in digits
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])"
_DAY_AND_CLOCK = (
    r"(?i)^(?P<day>.*?)(?:(?:^|,?\s+|T)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]?\d)"
    r"(?::(?P<second>[0-6]?\d)(?:[.,](?P<fraction>\d+))?)?[\s\x{202F}]*(?P<half>[ap]m)?"
    r"\s*(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)


def microseconds(moment: datetime) -> int:
    zoned = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (zoned - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def at_time_of_day(dates: Array, clocks: Array, xp: Namespace) -> Array:
    """Join a column of dates to one of times of day. A "time" that has a date of its own stands alone."""
    on_excels_day_0 = (clocks > UNREADABLE_TIME) & (clocks < (2 - _EXCEL_1970) * DAY)
    clocks = xp.where(on_excels_day_0, clocks % DAY, clocks)
    joined = xp.where(dates > UNREADABLE_TIME, dates // DAY * DAY + clocks, dates)
    return xp.where(clocks == NO_TIME, dates, xp.where(xp.abs(clocks) < 2 * DAY, joined, clocks))


class Moments(ScalarColumn):
    flag = "--date-format"
    empty = NO_TIME
    unreadable = UNREADABLE_TIME

    def __init__(self, date_format: str | None, xp: Namespace, *, clock: bool = False) -> None:
        """A `clock` column may hold times of day without dates."""
        if date_format and date_format not in _WAYS and "%" not in date_format:
            raise SettingsError(
                f"--date-format cannot be {date_format!r}. Give {', '.join(_WAYS)} or another such pattern."
            )
        self._told, self._clock = date_format is not None, clock
        self._has_integers = False
        super().__init__([date_format] if date_format else _WAYS, xp)

    def finish(self) -> Scalars:
        """Any number can be read as seconds, so that guess must also give dates that a shop could have."""
        column = super().finish()
        guessed = (self._has_integers or self._ways[0] == "epoch") and not (self._told or self._clock)
        if guessed and not _has_likely_date(column.values):
            raise UnusableColumn(
                "holds numbers that are no likely dates. Give --date-format a pattern such as %d%m%Y, "
                "or epoch if they count seconds"
            )
        return column

    def plain(self, column: Column) -> Array | None:
        if not isinstance(column, pa.Array):
            return column.moments()
        if is_text(column.type) and "epoch" in self._ways:
            column = whole_numbers(as_text(column)) or column
        if pa.types.is_integer(column.type) and "epoch" in self._ways:
            numbers = to_numpy(column.drop_null())
            # This range has no date like 20240325, with or without its time of day.
            if len(numbers) and numbers.min() > _FIRST_EPOCH and numbers.max() < 10**13:
                self._has_integers = True
                return to_numpy(_from_epoch(to_numpy(column), to_numpy(column.is_valid())), int(NO_TIME))
            return None
        types = [pa.timestamp("us", "UTC")]
        if pa.types.is_duration(column.type):
            types = [pa.duration("us")]
        elif is_text(column.type) and not self._told:
            types.append(pa.timestamp("us"))  # ISO, all with a zone or all without
        elif not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
            return None
        for type in types:
            if (moments := cast_or_none(column, type)) is not None:
                return to_numpy(moments.view(pa.int64()), int(NO_TIME))
        return None

    def parse(self, cells: pa.Array, way: str) -> pa.Array:
        if way not in ("epoch", "excel"):
            return self._parse_calendar(cells, way)
        numbers = to_numpy(parse_numbers(pc.replace_substring(cells, ",", "."), "point"), np.nan)
        if way == "excel":
            usable = (numbers > _EXCEL_DAYS[0]) & (numbers < _EXCEL_DAYS[1])
            seconds = np.rint((np.where(usable, numbers, 0) - _EXCEL_1970) * 86_400)
            return to_arrow(seconds.astype(np.int64) * SECOND, usable)
        usable = np.abs(numbers) < 2.0**63
        if not self._told:
            usable &= ~to_numpy(pc.match_substring_regex(cells, _COMPACT + r"(\d{6})?$"))
        return _from_epoch(np.where(usable, numbers, 0), usable)

    def _parse_calendar(self, cells: pa.Array, way: str) -> pa.Array:
        """Times of day are arithmetic on whole columns. That leaves few distinct days for a date parser."""
        way = re.sub(r"(?<=.)[ T]%H:%M(:%S)?$", "", way)
        if re.search("%[HI]", way):
            return _each_distinct(cells, partial(_parse_pattern, pattern=way))
        if "%" not in way:
            cells = pc.replace_substring_regex(
                cells, _COMPACT + r"T?(\d\d)(\d\d)(\d\d)(Z?)$", r"\1\2\3 \4:\5:\6"
            )
        parts = pc.extract_regex(cells, _DAY_AND_CLOCK)

        def part(name: str) -> pa.Array:
            return pc.struct_field(parts, name)

        def number(digits: pa.Array) -> Array:
            return to_numpy(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()))

        def starts(name: str, prefix: str) -> Array:
            return to_numpy(pc.starts_with(part(name), prefix, ignore_case=True))

        hours = number(part("hour"))
        hours = np.where(
            starts("half", "a"), hours % 12, np.where(starts("half", "p"), hours % 12 + 12, hours)
        )
        zone = 60 * number(part("zone_hours")) + number(part("zone_minutes"))
        minutes = 60 * hours + number(part("minute")) + np.where(starts("sign", "-"), zone, -zone)
        fraction = number(pc.utf8_slice_codeunits(pc.utf8_rpad(part("fraction"), 6, "0"), 0, 6))
        clock = (60 * minutes + number(part("second"))) * SECOND + fraction

        def parse_day(text: str) -> datetime | None:
            if not text:
                return datetime(1970, 1, 1) if self._clock else None
            return _parse_pattern(text, way) if "%" in way else _parse_day(text, way == "day-first")

        days = _each_distinct(part("day"), parse_day)
        return to_arrow(to_numpy(days) + clock, to_numpy(days.is_valid()))


def _has_likely_date(moments: Array, piece: int = 1 << 16) -> bool:
    """The column may be larger than memory, and its first piece nearly always settles this."""
    next_year = microseconds(datetime.now(UTC)) + 365 * DAY
    pieces = (moments[at : at + piece] for at in range(0, len(moments), piece))
    return any(bool(((each > _FIRST_EPOCH * SECOND) & (each < next_year)).any()) for each in pieces)


def _from_epoch(numbers: Array, present: Array) -> pa.Array:
    """Seconds, milliseconds, microseconds or nanoseconds: since 1979, no two of them have the same size."""
    sizes = np.abs(numbers)
    scaled = numbers * np.where(sizes < 3e11, SECOND, np.where(sizes < 3e14, 1000, 1))
    scaled = np.where(sizes < 3e17, scaled, scaled // 1000)
    return to_arrow((np.rint(scaled) if scaled.dtype.kind == "f" else scaled).astype(np.int64), present)


def _each_distinct(cells: pa.Array, parse: Callable[[str], datetime | None]) -> pa.Array:
    coded = cells.dictionary_encode()
    moments = [parse(text) for text in coded.dictionary.to_pylist()]
    values = np.array([microseconds(moment) if moment else 0 for moment in moments], np.int64)
    return to_arrow(values, np.array([moment is not None for moment in moments], bool)).take(coded.indices)


def _parse_pattern(text: str, pattern: str) -> datetime | None:
    try:
        return datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return None


@lru_cache(1 << 14)
def _parse_day(text: str, day_first: bool) -> datetime | None:
    """dateutil fills in what a text lacks and swaps day and month when it must. Here, both are failures."""
    if (
        len(text) > 40
        or ":" in text
        or not (re.fullmatch(_COMPACT, text) or re.search(r"\w\W+\w+\W+\d", text))
    ):
        return None
    from dateutil.parser import parse

    numeric = re.match(r"(\d+)\W+(\d+)", text)
    year_first = bool(re.match(r"\d{4}", text))
    try:
        days = {
            parse(text, default=default, dayfirst=day_first and not year_first, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except (ValueError, ArithmeticError):
        return None
    day: datetime = days.pop()
    if days or (numeric and day.month != int(numeric[2 if day_first or year_first else 1])):
        return None
    return day
