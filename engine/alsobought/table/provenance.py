"""What a table records about how it was made. Nothing here is about any customer."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from typing import Any

import numpy as np

import alsobought
from alsobought.errors import InputError
from alsobought.options.declaring import declared
from alsobought.options.settings import Settings
from alsobought.purchases import Purchases

METADATA_KEY = b"alsobought"
FORMAT = 1  # rises when an older release would misread a table, not when a field is added
LONGEST_STORED_LIST = 100


@dataclass(frozen=True, kw_only=True)
class Provenance:
    settings: dict[str, Any]
    reading: dict[str, Any] | None  # None for a matrix
    withheld: list[str]  # options that were given but are not stored: they are data, such as a list of ids
    fingerprint: str  # of the prepared purchases
    item_count: int
    format: int = FORMAT
    version: str = alsobought.__version__
    extra: dict[str, Any] = field(default_factory=dict)  # whatever else a method of building records

    @classmethod
    def of(cls, purchases: Purchases, settings: Settings) -> "Provenance":
        withheld: list[str] = []
        return cls(
            settings=_stored_options(settings, withheld),
            reading=None if purchases.reading is None else _stored_options(purchases.reading, withheld),
            withheld=withheld,
            fingerprint=purchases.fingerprint,
            item_count=len(purchases.items),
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


def _stored_options(options: Any, withheld: list[str]) -> dict[str, Any]:
    """The options that are set, as JSON values. The names of the rest are added to `withheld`."""
    stored = {}
    for option, _ in declared(options):
        value = getattr(options, option.name)
        if value is None:
            continue
        plain = _plain(value)
        if plain is None:
            withheld.append(option.name)
        else:
            stored[option.name] = plain
    return stored


def _plain(value: Any) -> Any:
    """A JSON value that the option takes to mean the same, or None if there is none."""
    match value:
        case np.number() | np.bool():
            return value.item()
        case str() | int() | float():
            return value
        case date():
            return value.isoformat()
        case os.PathLike():
            return os.fspath(value)
        case list() | tuple() if len(value) <= LONGEST_STORED_LIST:
            members = [_plain(member) for member in value]
            return None if None in members else members
    return None
