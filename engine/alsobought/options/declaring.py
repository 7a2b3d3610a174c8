"""How an option is declared, and how keywords find their dataclass."""

from collections.abc import Mapping
from dataclasses import field, fields
from difflib import get_close_matches
from typing import Any, TypeVar

from alsobought.errors import SettingsError

T = TypeVar("T")


def option(default: T, help: str, *, metavar: str | None = None, aliases: tuple[str, ...] = ()) -> T:
    """A dataclass field that is also the flag `--field-name`, with `aliases` as further spellings."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "aliases": aliases})


def sort_keywords(keywords: Mapping[str, Any], *groups: Any) -> list[dict[str, Any]]:
    """Share the keywords out among the dataclasses that declare them, and refuse any that none does."""
    declared = [[option.name for option in fields(group)] for group in groups]
    known = [name for names in declared for name in names]
    for name in keywords:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"The options are: {', '.join(known)}."
            raise SettingsError(f"There is no option {name!r}. {advice}")
    return [{name: keywords[name] for name in names if name in keywords} for names in declared]


def require_count(name: str, value: Any) -> int:
    """The value of an option that must be a whole number from 1 up."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise SettingsError(f"{name} must be a whole number from 1 up, not {value!r}.")
    return int(value)
