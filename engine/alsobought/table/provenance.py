"""What a table records about how it was made. Nothing here is about any customer."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import alsobought
from alsobought.addresses import holds_secret
from alsobought.days import Day
from alsobought.errors import InputError
from alsobought.ids import Positions
from alsobought.options.reading import ROLES, WITHHELD
from alsobought.options.settings import Settings
from alsobought.purchases import Purchases

METADATA_KEY = b"alsobought"
FORMAT = 1  # rises when an older release would misread a table, not when a field is added


@dataclass(frozen=True, kw_only=True)
class Provenance:
    settings: dict[str, Any]
    reading: dict[str, Any] | None  # None for a matrix
    withheld: list[str]  # settings that are not stored: data such as a list of ids, or an address with keys
    fingerprint: str  # of the prepared purchases
    matrix_columns: int | None  # where the ids are a matrix's column numbers, how many there are
    format: int = FORMAT
    version: str = alsobought.__version__
    extra: dict[str, Any] = field(default_factory=dict)  # whatever else a method of building records
    # The first release stored neither of these.
    counts: dict[str, Any] | None = None  # the log's purchases and items, and its `Day`s
    assumed: list[str] | None = None  # the settings that are defaults, and the columns that were guessed

    def __post_init__(self) -> None:
        """Withhold addresses that hold a secret, also those that the first release stored."""
        secret = [name for name, value in self.settings.items() if holds_secret(value)]
        settings = {name: value for name, value in self.settings.items() if name not in secret}
        reading = self.reading and {
            name: WITHHELD if holds_secret(value) else value for name, value in self.reading.items()
        }
        vars(self).update(settings=settings, reading=reading, withheld=[*self.withheld, *secret])

    @classmethod
    def of(
        cls, purchases: Purchases, settings: Settings, extra: dict[str, Any] | None = None
    ) -> "Provenance":
        given = {name: value for name, value in vars(settings).items() if value is not None}
        plain = {name: value for name, value in given.items() if isinstance(value, str | int | float)}
        return cls(
            settings=plain,
            reading=None if purchases.reading is None else purchases.reading.given(),
            withheld=[name for name in given if name not in plain],
            fingerprint=purchases.fingerprint,
            matrix_columns=len(purchases.items) if isinstance(purchases.items, Positions) else None,
            extra=extra or {},
            counts={
                "purchases": purchases.summary.rows_counted,
                "items": purchases.summary.items,
                "days": list(map(list, purchases.days)),
            },
            assumed=[*_defaults_among(plain, purchases.default_min_support), *purchases.guessed],
        )

    def not_chosen(self) -> set[str]:
        """The names of the options that the user left to us. If they are not stored, those that could be."""
        if self.assumed is not None:
            return set(self.assumed)
        return {*_defaults_among(self.settings, 1 if self.reading is None else 2), *ROLES, "per"}

    def to_metadata(self) -> dict[bytes, bytes]:
        return {METADATA_KEY: json.dumps(asdict(self)).encode()}

    @classmethod
    def from_metadata(cls, metadata: dict[bytes, bytes] | None, place: object) -> "Provenance":
        if not metadata or METADATA_KEY not in metadata:
            raise InputError(
                f"{place} is a Parquet file, but not a related-items table. "
                "If it is a purchase log, make a table from it with `alsobought build`."
            )
        try:
            stored = json.loads(metadata[METADATA_KEY])
            if stored["format"] <= FORMAT:
                if counts := stored.get("counts"):  # the guard relies on all of these
                    int(counts["purchases"]), int(counts["items"]), list(map(Day._make, counts["days"]))
                return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"The metadata of {place} is damaged. Copy or build the table again.") from None
        raise InputError(
            f"{place} has table format {stored['format']}, and alsobought {alsobought.__version__} reads "
            f"up to format {FORMAT}. Upgrade alsobought, or build the table again with this release."
        )


def _defaults_among(settings: dict[str, Any], min_support: int) -> list[str]:
    defaults = vars(Settings(min_support=min_support))
    return [name for name, value in settings.items() if value == defaults.get(name)]
