"""How an option is declared, and how keywords find their dataclass."""

from collections.abc import Mapping
from dataclasses import Field, field, fields
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar

from alsobought.errors import SettingsError

T = TypeVar("T")


class Declaration(NamedTuple):
    help: str
    metavar: str | None
    aliases: tuple[str, ...]  # further spellings of the flag
    panel: str | None  # its heading in `--help`, if not its dataclass's


def option(
    default: T,
    help: str,
    *,
    metavar: str | None = None,
    aliases: tuple[str, ...] = (),
    panel: str | None = None,
) -> T:
    """A dataclass field that is also the flag `--field-name`."""
    return field(default=default, metadata={"declaration": Declaration(help, metavar, aliases, panel)})


def declared(group: Any) -> list[tuple[Field[Any], Declaration]]:
    """The options of a dataclass, or of an instance of one."""
    return [(each, each.metadata["declaration"]) for each in fields(group) if "declaration" in each.metadata]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def sort_keywords(keywords: Mapping[str, Any], *groups: Any) -> list[dict[str, Any]]:
    """Share the keywords out among the dataclasses that declare them, and refuse any that none does."""
    shares = [[each.name for each, _ in declared(group)] for group in groups]
    known = [name for names in shares for name in names]
    for name in keywords:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"The options are: {', '.join(known)}."
            raise SettingsError(f"There is no option {name!r}. {advice}")
    return [{name: keywords[name] for name in names if name in keywords} for names in shares]


def require_count(name: str, value: Any, least: int = 1) -> int:
    """The value of an option that must be a whole number from `least` up."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise SettingsError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)
