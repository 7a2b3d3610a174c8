"""Options of `recommend`, `evaluate`, `tune` and `report`."""

from dataclasses import dataclass
from datetime import date
from numbers import Real

from alsobought.errors import SettingsError
from alsobought.options.declaring import flag, option, require_count

DISCOVER, RESTOCK = GOALS = ("discover", "restock")
ITEMS_SHOWN = 5000  # lists in a report: a few megabytes, which a browser opens and searches at once
LONGEST_TESTED = 1000  # items in a list that `evaluate` or `tune` scores: the work grows with it


@dataclass(frozen=True, kw_only=True)
class Lists:
    n: int = option(10, "Items for each customer.", metavar="N", aliases=("-n",))
    goal: str | None = option(
        None, "discover (the default) offers only what is new to the customer, and restock any item."
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", require_count("n", self.n))
        if self.goal not in (None, *GOALS):
            raise SettingsError(f"--goal cannot be {self.goal!r}. Choose from: {', '.join(GOALS)}.")

    def require_testable(self) -> None:
        """Refuse lists that are too long for `evaluate` and `tune`."""
        if self.n > LONGEST_TESTED:
            raise SettingsError(
                f"Lists of up to {LONGEST_TESTED:,} items can be scored, not {self.n:,}. Lower -n."
            )


@dataclass(frozen=True, kw_only=True)
class WithRecipe:
    """From Python, the recipe may also be a `Recipe`."""

    recipe: str | None = option(None, "A recipe that `tune` wrote.", metavar="FILE", panel="Lists")


@dataclass(frozen=True, kw_only=True)
class Filters:
    """From Python, the file of ids may also be the ids."""

    candidates: str | None = option(None, "Offer only these items, one id a line.", metavar="FILE")
    group: str | None = option(None, "The catalogue column that --max-per-group counts.", metavar="COLUMN")
    max_per_group: int | None = option(None, "The most items of one group in a list.", metavar="N")

    def __post_init__(self) -> None:
        if (self.group is None) != (self.max_per_group is None):
            raise SettingsError(
                "--group and --max-per-group go together, as in: "
                "--catalogue items.csv --group category --max-per-group 2"
            )
        if self.max_per_group is not None:
            object.__setattr__(self, "max_per_group", require_count("max_per_group", self.max_per_group))


@dataclass(frozen=True, kw_only=True)
class Testing:
    """Which purchases are kept back as the test. Nothing is learnt from them."""

    cutoff: str | None = option(None, "Keep back the purchases from this ISO date on.", metavar="DATE")
    split: str | None = option(None, "A column that marks rows as 'train' or 'test'.", metavar="COLUMN")
    holdout: float | None = option(None, "Keep back this share of each customer's items.", metavar="SHARE")
    seed: int = option(0, "Another seed draws other samples.", metavar="N")

    def __post_init__(self) -> None:
        ways = [flag(name) for name in ("cutoff", "split", "holdout") if getattr(self, name) is not None]
        if len(ways) > 1:
            raise SettingsError(f"{ways[0]} and {ways[1]} both choose the test purchases. Leave one out.")
        if self.holdout is not None and not (isinstance(self.holdout, Real) and 0 < self.holdout < 1):
            raise SettingsError(f"--holdout must be a share between 0 and 1, like 0.2, not {self.holdout!r}.")
        require_count("seed", self.seed, least=0)
        if isinstance(self.cutoff, date):
            object.__setattr__(self, "cutoff", self.cutoff.isoformat())


def require_one_list(customer: object, cart: object) -> None:
    if customer is not None and cart is not None:
        raise SettingsError("--for and --cart each ask for one list. Leave one out.")
