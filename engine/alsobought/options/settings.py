"""Options that decide what a table holds. They are stored with it."""

from dataclasses import dataclass

from alsobought.options.declaring import option, require_count


@dataclass(frozen=True, kw_only=True)
class Settings:
    k: int = option(50, "Neighbours to keep for each item.", aliases=("-k",))
    measure: str = option("cosine", "How a pair of items is scored.")
    min_support: int | None = option(
        None, "List a pair only if this many customers bought both. Default: 2 for a log, 1 for a matrix."
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", require_count("k", self.k))
        if self.min_support is not None:
            object.__setattr__(self, "min_support", require_count("min_support", self.min_support))
