"""Options that decide what a table holds. They are stored with it."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from fractions import Fraction
from numbers import Real
from typing import Any

from alsobought.errors import SettingsError
from alsobought.options.declaring import flag, option, require_count
from alsobought.options.measures import MEASURES, WEIGHTINGS, Parameter

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_557_600}
FOREVER = 2**61  # microseconds: beyond any gap between two dates, and safe to add to one
LARGEST_NUMBER = 1e30  # keeps every product of a parameter and a count finite


def _parameter(help: str) -> float | None:
    return option(None, help, metavar="NUMBER", panel="Measure")


def _filter(help: str, metavar: str) -> Any:
    return option(None, help, metavar=metavar, panel="Filters")


def _min_support() -> Any:
    return _filter(
        "Use a pair only if this many customers bought both. Default: 2 for a log, 1 for a matrix.", "N"
    )


@dataclass(frozen=True, kw_only=True)
class Support:
    """The one setting of a table that `recommend`, `tune` and `embed` share with it."""

    min_support: int | None = _min_support()

    def __post_init__(self) -> None:
        if self.min_support is not None:
            object.__setattr__(self, "min_support", require_count("min_support", self.min_support))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """From Python, a file of ids may also be the ids, and a duration a `timedelta`."""

    k: int = option(50, "Neighbours to keep for each item.", aliases=("-k",))
    measure: str = option("", f"{', '.join(MEASURES)}. Default: cosine, or count with bm25.", panel="Measure")
    alpha: float | None = _parameter("For cosine and tversky (0.5), and rp3beta (1).")
    beta: float | None = _parameter("For tversky and rp3beta (0.5).")
    shrink: float | None = _parameter("Added to the divisor, to hold back pairs with little evidence (0).")
    weighting: str | None = option(None, "tfidf or bm25: heavy buyers weigh less.", panel="Measure")
    k1: float | None = _parameter("For bm25: how slowly a large weight saturates (1.2).")
    b: float | None = _parameter("For bm25: how far popular items are held back, from 0 to 1 (0.75).")
    half_life: str | None = option(
        None, "Halve a purchase's weight with each such age, like 90d.", metavar="TIME", panel="Measure"
    )
    within: str | None = option(
        None, "Count only purchases this close: 7d, or graded as 1d,7d,30d.", metavar="TIME", panel="Measure"
    )
    ordered: bool = option(False, "Count a customer only if the neighbour came later.", panel="Measure")
    text: str | None = option(
        None, "Relate items by the words in this column, not by purchases.", metavar="COLUMN", panel="Measure"
    )

    min_support: int | None = _min_support()
    min_score: float | None = _filter("List a pair only if it scores at least this.", "NUMBER")
    candidates: str | None = _filter("Only these items may be neighbours, one id a line.", "FILE")
    only_items: str | None = _filter("Build only these items' lists, one id a line.", "FILE")
    same: str | None = _filter("Neighbours share the item's value in this catalogue column.", "COLUMN")
    different: str | None = _filter("Neighbours differ from the item in this catalogue column.", "COLUMN")

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name == "k":
                object.__setattr__(self, name, _plain(name, value))
        if not self.measure:
            object.__setattr__(self, "measure", "count" if self.weighting == "bm25" else "cosine")
        _require_choice("measure", self.measure, MEASURES)
        if self.weighting is not None:
            _require_choice("weighting", self.weighting, WEIGHTINGS)
        self._check_parameters("measure", {name: each.parameters for name, each in MEASURES.items()})
        self._check_parameters("weighting", WEIGHTINGS)
        self._check_combinations()

    @property
    def needs_times(self) -> bool:
        return self.half_life is not None or bool(self.spans)

    @property
    def spans(self) -> list[int]:
        """The windows in microseconds, ascending; empty where there is none."""
        if self.within is None:
            return [FOREVER] if self.ordered else []
        return sorted({length_of("within", each) for each in self.within.split(",")})

    @property
    def measure_parameters(self) -> dict[str, float]:
        return self._values(MEASURES[self.measure].parameters)

    @property
    def weighting_parameters(self) -> dict[str, float]:
        return self._values(WEIGHTINGS[self.weighting]) if self.weighting else {}

    def flags(self, *names: str) -> list[str]:
        """Those of these options that are set, as they are typed."""
        given = ((flag(name), getattr(self, name)) for name in names)
        return [f"{name}{'' if value is True else f' {value}'}" for name, value in given if _is_set(value)]

    def _values(self, parameters: dict[str, Parameter]) -> dict[str, float]:
        return {
            name: parameter.default if getattr(self, name) is None else getattr(self, name)
            for name, parameter in parameters.items()
        }

    def _check_parameters(self, kind: str, choices: dict[str, dict[str, Parameter]]) -> None:
        """Every parameter that is set must belong to the chosen measure or weighting, and be in its range."""
        chosen = getattr(self, kind)
        for name, value in vars(self).items():
            owners = [choice for choice, parameters in choices.items() if name in parameters]
            if value is None or not owners:
                continue
            if chosen not in owners:
                setting = f"with {flag(kind)} {chosen}" if chosen else f"without {flag(kind)}"
                raise SettingsError(
                    f"{flag(name)} has no meaning {setting}. It belongs to: {', '.join(owners)}."
                )
            if value > (most := choices[chosen][name].most):
                raise SettingsError(f"{flag(name)} must be from 0 to {most:g} with {chosen}, not {value:g}.")

    def _check_combinations(self) -> None:
        measure = MEASURES[self.measure]
        weights, windows = self.flags("weighting", "half_life"), self.flags("within", "ordered")
        clashes = [
            (weights, [] if measure.takes_weights else self.flags("measure"), "which counts customers"),
            (windows, [] if measure.takes_windows else self.flags("measure"), "which ignores time"),
            (weights, windows, "because a window counts customers"),
            (weights + windows, self.flags("text"), "which uses no purchases"),
            (
                [] if measure.takes_weights else self.flags("measure"),
                self.flags("text"),
                "which weighs words",
            ),
        ]
        for first, second, reason in clashes:
            if first and second:
                raise SettingsError(f"{first[0]} has no meaning with {second[0]}, {reason}. Leave one out.")
        if self.same is not None and self.same == self.different:
            raise SettingsError(f"--same and --different both name {self.same}, so no pair could be listed.")
        if self.half_life is not None and not length_of("half_life", self.half_life):
            raise SettingsError("--half-life must be longer than 0.")
        if self.spans[:1] == [0] and self.ordered:
            raise SettingsError("--ordered needs a later purchase, which a window of 0 cannot hold.")


def length_of(name: str, duration: str) -> int:
    """The microseconds in a duration such as `90d` or `1.5h`."""
    match = re.fullmatch(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(SECONDS)})\s*", duration)
    if not match:
        raise SettingsError(
            f"{flag(name)} cannot be {duration!r}. Give a number and a unit ({', '.join(SECONDS)}), like 7d."
        )
    return min(round(Fraction(match[1]) * SECONDS[match[2]] * 1_000_000), FOREVER)


def _is_set(value: Any) -> bool:
    return value is not None and value is not False


def _require_choice(name: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        near = "".join(f" Did you mean {each}?" for each in get_close_matches(value.lower(), choices, n=1))
        raise SettingsError(f"{flag(name)} cannot be {value!r}.{near} Choose from: {', '.join(choices)}.")


def _plain(name: str, value: Any) -> Any:
    """A Python caller's value as the command would have given it, and as JSON can hold it."""
    if name in ("k", "min_support"):
        return require_count(name, value)
    if name in ("alpha", "beta", "shrink", "k1", "b", "min_score"):
        if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value <= LARGEST_NUMBER:
            raise SettingsError(f"{flag(name)} must be a number from 0 to {LARGEST_NUMBER:g}, not {value!r}.")
        return float(value)
    if name in ("half_life", "within"):
        durations = value if isinstance(value, list | tuple) else [value]
        return ",".join(
            f"{each.total_seconds():f}s" if isinstance(each, timedelta) else str(each) for each in durations
        )
    if name in ("candidates", "only_items"):
        return os.fspath(value) if isinstance(value, os.PathLike) else value
    if name == "ordered":
        if value not in (True, False):
            raise SettingsError(f"ordered must be True or False, not {value!r}.")
        return bool(value)
    return str(value)
