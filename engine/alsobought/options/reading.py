"""Options that say how a log becomes purchases."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime
from typing import Any

from alsobought.addresses import holds_secret
from alsobought.errors import SettingsError
from alsobought.options.declaring import flag, option, require_count

ROLES = ("user", "item", "basket", "time", "clock", "quantity", "weight", "event", "label")
FORMATS = ("csv", "baskets", "jsonl", "xlsx", "parquet", "arrow", "npz")
NONE = "none"  # as a column: the log has none for this role; as --missing: 0 and -1 are real customers
GUEST_NUMBERS = ("0", "-1")
WITHHELD = "(not stored)"


def _column(holding: str) -> str | None:
    return option(None, f"The column of {holding}", metavar="COLUMN")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """From Python, a file of ids may also be the ids themselves, and the catalogue a data frame."""

    user: str | None = _column("customer ids: a name, or a position from 1. Guessed, like most columns.")
    item: str | None = _column("item ids.")
    basket: str | None = _column("order ids.")
    time: str | None = _column("dates, with or without the time of day.")
    clock: str | None = _column("times of day, where they stand apart from the dates.")
    quantity: str | None = _column("quantities: a row counts if its own is above 0. 'none' counts every row.")
    weight: str | None = _column("weights, summed for each customer and item. Never guessed.")
    event: str | None = _column("kinds of event, such as view and purchase.")
    label: str | None = _column("item names. 'none' leaves names out.")

    per: str | None = option(
        None, "Count each 'customer' or each 'basket'. Default: customer, if there is such a column."
    )
    since: str | None = option(None, "Use rows from this ISO date or time on.", metavar="DATE")
    until: str | None = option(None, "Use rows before this ISO date or time.", metavar="DATE")
    from_event: str | None = option(None, "The kind of event that a list starts from.", metavar="KIND")
    to_event: str | None = option(None, "The kind of event that a list leads to.", metavar="KIND")
    missing: str | None = option(
        None, "Ids that mean 'no customer', with commas between; 'none' if 0 and -1 are real.", metavar="IDS"
    )
    exclude_items: str | None = option(None, "Leave out these items, one id a line.", metavar="FILE")
    exclude_users: str | None = option(None, "Leave out these customers, one id a line.", metavar="FILE")
    max_history: int | None = option(None, "Leave out customers with more than N items.", metavar="N")
    catalogue: str | None = option(
        None,
        "A table with a row for each item, which may bring names.",
        metavar="FILE",
        aliases=("--catalog",),
    )

    format: str | None = option(None, f"{', '.join(FORMATS)}. Default: told from the file.")
    separator: str | None = option(None, "What stands between columns. Default: told from the file.")
    encoding: str | None = option(None, "The text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    sheet: str | None = option(None, "The sheet of a workbook. Default: the one that holds a log.")
    date_format: str | None = option(
        None, "day-first, month-first, epoch, excel, or a pattern like %d.%m.%Y."
    )
    decimal: str | None = option(
        None, "The decimal mark, 'point' or 'comma', where the numbers leave it open."
    )

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            object.__setattr__(self, name, _plain(name, value))
        choices = {"per": ("customer", "basket"), "format": FORMATS, "decimal": ("point", "comma")}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in (None, *allowed):
                raise SettingsError(f"{flag(name)} cannot be {value!r}. Choose from: {', '.join(allowed)}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingsError(
                f"There is no --encoding {self.encoding}. Try a name like cp1250 or shift_jis."
            ) from None
        since, until = self.moment("since"), self.moment("until")
        if since and until and since >= until:
            raise SettingsError(f"--since {self.since} must be earlier than --until {self.until}.")

    def given(self) -> dict[str, Any]:
        """The options that are set."""
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def moment(self, name: str) -> datetime | None:
        """`since` or `until`. A time without a zone is UTC, as it is in a log."""
        if (text := getattr(self, name)) is None:
            return None
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise SettingsError(
                f"{flag(name)} {text} is not an ISO date. Write it like 2024-03-31 or 2024-03-31T18:00."
            ) from None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def storable(self) -> "Reading":
        """These options as a table may hold them: plain JSON that names no customer and holds no secret."""
        withheld = [
            name
            for name, value in self.given().items()
            if not isinstance(value, str | int) or holds_secret(value)
        ]
        if self.missing and not set(self.missing.split(",")) <= {*GUEST_NUMBERS, NONE}:
            withheld.append("missing")
        changes: dict[str, Any] = dict.fromkeys(withheld, WITHHELD)
        return replace(self, **changes)


def _plain(name: str, value: Any) -> Any:
    """A Python caller's value as the command would have given it."""
    if name == "max_history":
        return require_count(name, value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if name in ("exclude_items", "exclude_users", "catalogue"):
        return list(value) if isinstance(value, Iterator) else value
    if name == "missing":
        from alsobought.ids import as_written

        ids = (
            value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
        )
        return ",".join(map(as_written, ids))
    if name == "per" and value == "user":
        return "customer"
    return value.isoformat() if isinstance(value, date) else str(value)
