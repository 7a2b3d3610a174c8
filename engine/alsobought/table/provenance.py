"""What a table records about how it was made. Nothing here is about any customer."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import alsobought
from alsobought.errors import InputError
from alsobought.ids import Positions
from alsobought.options.settings import Settings
from alsobought.purchases import Purchases

METADATA_KEY = b"alsobought"
FORMAT = 1  # rises when an older release would misread a table, not when a field is added


@dataclass(frozen=True, kw_only=True)
class Provenance:
    settings: dict[str, Any]
    reading: dict[str, Any] | None  # None for a matrix
    withheld: list[str]  # settings that were given as data, such as a list of ids, and are not stored
    fingerprint: str  # of the prepared purchases
    matrix_columns: int | None  # where the ids are a matrix's column numbers, how many there are
    format: int = FORMAT
    version: str = alsobought.__version__
    extra: dict[str, Any] = field(default_factory=dict)  # whatever else a method of building records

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
        )

    def to_metadata(self) -> dict[bytes, bytes]:
        return {METADATA_KEY: json.dumps(asdict(self)).encode()}

    @classmethod
    def from_metadata(cls, metadata: dict[bytes, bytes] | None, place: object) -> "Provenance":
        try:
            stored = json.loads((metadata or {})[METADATA_KEY])
            newer = stored["format"] > FORMAT
            if not newer:
                return cls(**{each.name: stored[each.name] for each in fields(cls)})
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{place} is a Parquet file, but not a related-items table. "
                "If it is a purchase log, make a table from it with `alsobought build`."
            ) from None
        raise InputError(
            f"{place} has table format {stored['format']}, and alsobought {alsobought.__version__} reads "
            f"up to format {FORMAT}. Upgrade alsobought, or build the table again with this release."
        )
