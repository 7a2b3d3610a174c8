"""The result of `evaluate`."""

import json
import os
from dataclasses import asdict, dataclass, replace
from typing import Any

from alsobought.errors import InputError
from alsobought.output import Output
from alsobought.recommending.judging.metrics import METRICS, Interval
from alsobought.recommending.judging.subject import Subject
from alsobought.recommending.recipe import read_json
from alsobought.table.provenance import Provenance

FORMAT = 1
PRODUCT_PAGE = "product-page"  # the comparison that scores a table


@dataclass(frozen=True)
class Result:
    """Of one method."""

    hits: int
    precision: Interval
    hit_rate: Interval
    recall: Interval
    ndcg: Interval
    coverage: float  # the share of the items that are in any list
    top_share: float  # the share of the lists' places that go to the 1% of items with most buyers


@dataclass(frozen=True)
class Comparison:
    """Methods on the same cases. Ours is "alsobought", unless `goal` asked for the other goal only."""

    title: str
    cases: int
    methods: dict[str, Result]
    best_baseline: str  # by precision
    difference: Interval | None  # our precision less that baseline's, case by case
    verdict: str


@dataclass(frozen=True)
class Evaluation:
    """How lists of `n` items fared on purchases that they were not made from."""

    protocol: str
    n: int
    comparisons: dict[str, Comparison]  # of "discover", "restock" and "product-page", where there are cases
    caveats: list[str]
    subject: Subject | None = None  # the first release did not record it

    def beside(self, table: Provenance) -> "Evaluation":
        """What may be shown with a table. An evaluation of another table or log is refused."""
        if self.subject is not None:
            self.subject.require_same(table)
            return self
        caveat = (
            "This evaluation does not record its settings or its log, so it may be of other purchases, and "
            "its score for a table is left out. Run `alsobought evaluate` again."
        )
        others = {name: each for name, each in self.comparisons.items() if name != PRODUCT_PAGE}
        return replace(self, comparisons=others, caveats=[*self.caveats, caveat])

    def as_dict(self) -> dict[str, Any]:
        def named(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {name: each._asdict() if isinstance(each, Interval) else each for name, each in fields}

        return {"evaluation_format": FORMAT, **asdict(self, dict_factory=named)}

    def to_json(self) -> str:
        return json.dumps(self.as_dict(), indent=2) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        Output(path, [".json"]).write_text(self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Evaluation":
        stored: Any = read_json(path, "evaluation_format", FORMAT, "an evaluation", "alsobought evaluate -o")

        def result(fields: Any) -> Result:
            return Result(**fields | {metric: Interval(**fields[metric]) for metric in METRICS})

        def comparison(fields: Any) -> Comparison:
            methods = {name: result(each) for name, each in fields["methods"].items()}
            difference = fields["difference"] and Interval(**fields["difference"])
            return Comparison(**fields | {"methods": methods, "difference": difference})

        try:
            comparisons = {name: comparison(each) for name, each in stored["comparisons"].items()}
            subject = Subject(**stored["subject"]) if stored.get("subject") else None
            return cls(**stored | {"comparisons": comparisons, "subject": subject})
        except (KeyError, TypeError, AttributeError):
            raise InputError(
                f"{path} was changed after `alsobought evaluate` wrote it. Run that again."
            ) from None
