"""Which table an evaluation is about, so that a report cannot show its score beside another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alsobought.errors import InputError
from alsobought.memory.budget import Budget
from alsobought.options.declaring import flag
from alsobought.options.settings import Settings, length_of
from alsobought.planning import read_for
from alsobought.reading.ledger import Ledger
from alsobought.table.provenance import Provenance


@dataclass(frozen=True)
class Subject:
    """The settings and the log of the table that was scored, in the form in which a table records them."""

    settings: dict[str, Any]
    withheld: list[str]  # the settings that were given as data, and are not stored
    fingerprints: list[str]  # of the whole log, and of the part before the test if `build` can be given that

    @classmethod
    def of(cls, ledger: Ledger, past: Mapping[str, str], settings: Settings, budget: Budget) -> "Subject":
        """`past` selects the rows that were learnt from, and is empty for a random hold-out."""

        def as_built(selection: Mapping[str, str]) -> Provenance:
            purchases = ledger.as_read(settings.needs_times, **selection)
            if settings.text is not None:
                purchases = read_for(purchases, settings, np, {}, budget)
            support = settings.min_support or purchases.default_min_support
            return Provenance.of(purchases, replace(settings, min_support=support))

        tables = [as_built({}), *([as_built(past)] if past else [])]
        return cls(tables[0].settings, tables[0].withheld, [each.fingerprint for each in tables])

    def require_same(self, table: Provenance) -> None:
        """Refuse a table that has other settings or other purchases, or whose lists are approximate."""
        scored, built = _in_effect(self.settings, self.withheld), _in_effect(table.settings, table.withheld)
        way_out = "Run `alsobought evaluate` on the table's log, with the flags that you gave `build`."
        for name in scored | built:
            if scored.get(name) != built.get(name):
                raise InputError(
                    f"The evaluation is of another table: it scored one {_described(name, self)}, and this "
                    f"one was built {_described(name, table)}. {way_out}"
                )
        if table.fingerprint not in self.fingerprints:
            raise InputError(
                "The evaluation is of another table: its purchases are not those that this one was built "
                f"from. {way_out}"
            )
        if table.extra.get("method") == "faiss":
            raise InputError(
                "The evaluation is of the exact table, and this one is approximate. Leave out --evaluation, "
                "or build it with --method exact."
            )


def _in_effect(stored: dict[str, Any], withheld: list[str]) -> dict[str, Any]:
    """Stored settings in a form that is the same however they were spelled, and if defaults were typed."""
    known = Settings(**{name: value for name, value in stored.items() if name in vars(Settings())})
    durations = {
        "within": known.spans,
        "half_life": known.half_life and length_of("half_life", known.half_life),
    }
    parameters = known.measure_parameters | known.weighting_parameters
    return stored | durations | parameters | dict.fromkeys(withheld, True)


def _described(name: str, made: Subject | Provenance) -> str:
    if name in made.withheld or (value := made.settings.get(name)) is True:
        return f"with {flag(name)}"
    return f"without {flag(name)}" if value is None or value is False else f"with {flag(name)} {value}"
