"""The settings of a recommender, as plain JSON."""

import json
import os
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from alsobought.errors import InputError, SettingsError
from alsobought.options.declaring import require_count
from alsobought.options.recommending import DISCOVER, GOALS
from alsobought.output import Output
from alsobought.purchases import Purchases

FORMAT = 1  # rises when an older release would misread a recipe
LARGEST_WEIGHT = 1e6

# The least and the most that each number may be. Within these, no score leaves float32.
RANGES = {
    "customer_damping": (0, 2),
    "item_damping": (0, 1),
    "sharpness": (0.1, 8),
    "hub_damping": (0, 1),
    "trend_power": (0, 1),
    "habit_trend_power": (0, 1),
}
HALF_LIVES = dict.fromkeys(["half_life_days", "trend_half_life_days", "habit_half_life_days"], (1e-6, 1e6))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How purchases become lists. `tune` finds one for a shop, and `Recipe()` is the default."""

    goal: str = DISCOVER
    k: int = 100
    min_support: int = 1  # a log raises it to 2: see `with_support`
    customer_damping: float = 0.25  # a pair counts for its customer's item count to minus this power
    item_damping: float = 0.25  # a neighbour's score is divided by its buyers to this power
    sharpness: float = 2.0  # scores are raised to this power, before each list is divided by its sum
    hub_damping: float = 0.25  # a neighbour is divided by its sum over the table to this power
    half_life_days: float | None = 60.0  # of a purchase, in the table and as a voter; None for no decay
    trend_half_life_days: float | None = 7.0  # of a buyer, in an item's popularity
    trend_power: float = 0.5  # of the popularity that multiplies a score, where there are times
    habit_half_life_days: float | None = 365.0  # of a basket, for restocking
    habit_trend_power: float = 0.4
    ranker: dict[str, float] = field(default_factory=dict)  # the weight of each signal, if one was learnt
    tuning: dict[str, Any] = field(default_factory=dict)  # what `tune` saw and measured

    def __post_init__(self) -> None:
        if self.goal not in GOALS:
            raise SettingsError(f"goal cannot be {self.goal!r}. Choose from: {', '.join(GOALS)}.")
        for name in ("k", "min_support"):
            require_count(name, getattr(self, name))
        for name, limits in (RANGES | HALF_LIVES).items():
            if name in RANGES or getattr(self, name) is not None:
                _require_number(name, getattr(self, name), *limits)
        if not isinstance(self.ranker, dict) or not isinstance(self.tuning, dict):
            raise SettingsError("ranker and tuning must each map names to values.")
        for name, weight in self.ranker.items():
            _require_number(f"The weight of {name}", weight, -LARGEST_WEIGHT, LARGEST_WEIGHT)

    def with_support(self, purchases: Purchases, asked: int | None) -> "Recipe":
        """The recipe with the minimum support that applies: the one `asked` for, or at least the input's own.

        So a recipe can raise the support, and only `--min-support 1` lets a pair rest on one customer.
        """
        return replace(self, min_support=asked or max(self.min_support, purchases.default_min_support))

    def to_json(self) -> str:
        return json.dumps({"recipe_format": FORMAT, **asdict(self)}, indent=2) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        Output(path, [".json"]).write_text(self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        stored = read_json(path, "recipe_format", FORMAT, "a recipe", "alsobought tune")
        if unknown := sorted(stored.keys() - {each.name for each in fields(cls)}):
            raise InputError(f"{path} has a setting {unknown[0]!r}, which no recipe has. Remove it.")
        try:
            return cls(**stored)
        except SettingsError as error:
            raise InputError(f"{path}: {error}") from None


def chosen_recipe(recipe: Recipe | str | os.PathLike[str] | None, goal: str | None) -> Recipe:
    """The recipe that `--recipe` and `--goal` ask for."""
    if recipe is None:
        return Recipe(goal=goal or DISCOVER)
    chosen = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
    if goal not in (None, chosen.goal):
        raise SettingsError(
            f"The recipe is for the goal {chosen.goal}, not {goal}. "
            f"Leave out --goal, or make one with `alsobought tune --goal {goal}`."
        )
    return chosen


def files_among(*options: object) -> list[Path]:
    """Those of some options' values that name a file."""
    return [Path(each).expanduser() for each in options if isinstance(each, str | os.PathLike)]


def read_json(
    path: str | os.PathLike[str], marker: str, newest: int, what: str, maker: str
) -> dict[str, Any]:
    """The members of a JSON object whose `marker` holds its format."""
    try:
        stored: dict[str, Any] = json.loads(Path(path).expanduser().read_bytes())
        newer = stored.pop(marker) > newest
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not {what}. Make one with `{maker}`.") from None
    if newer:
        raise InputError(f"{path} is {what} of a later release. Upgrade alsobought, or run `{maker}` again.")
    return stored


def _require_number(name: str, value: Any, least: float, most: float) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise SettingsError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
