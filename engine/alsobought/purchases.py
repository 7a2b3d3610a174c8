"""Who bought what: the result of reading, and the input of planning."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, Spelling, pick
from alsobought.contract import Array, Namespace, Sparse, to_host, transferred
from alsobought.contract.sparse import pieces
from alsobought.days import Day
from alsobought.errors import SettingsError
from alsobought.ids import Ids
from alsobought.options.reading import Reading
from alsobought.summary import Summary


class Times(NamedTuple):
    """When each entry of a matrix was bought: entry e at `moments[starts[e]:starts[e + 1]]`."""

    starts: Array  # int64[entries + 1]
    moments: Array  # int64 microseconds since 1970 in UTC, strictly ascending within an entry

    def on(self, xp: Namespace) -> "Times":
        """The same times in the memory of `xp`."""
        if xp is np:
            return Times(*map(to_host, self))
        return Times(*transferred(self, xp, 1)) if isinstance(self.starts, np.ndarray) else self


class Newest(NamedTuple):
    """The newest row that counts."""

    moment: int
    place: str  # for messages: "orders.csv, row 17"


class Catalogue(Protocol):
    """Facts about items, sold or not."""

    @property
    def items(self) -> Ids: ...

    @property
    def label(self) -> str | None:
        """The column of names, if there is one."""

    def column(self, name: str) -> pa.Array:
        """large_string, one value or null for each of `items`."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Purchases:
    matrix: Sparse  # customers x items; values are finite, real and not 0, or absent where all are 1
    items: Ids
    customers: Ids  # or baskets, under `per="basket"`
    summary: Summary
    basket_customers: Array | None = None  # int32[baskets] on the host: whose each is, if somebody has two
    labels: pa.Array | None = None  # large_string, one for each item; null where an item has none
    reading: Reading | None = None  # the options, with the columns that were guessed; None for a plain matrix
    times: Times | None = None  # of `matrix`, if they were asked for
    from_matrix: Sparse | None = None  # with two kinds of event: the first kind, where `matrix` is the second
    from_times: Times | None = None
    newest: Newest | None = None  # if there are times
    unkept: tuple[str, ...] = ()  # of "time" and "basket": columns of the log that these purchases lack
    catalogue: Catalogue | None = None
    files: tuple[Path, ...] = ()  # the local files and folders that were read
    guessed: tuple[str, ...] = ()  # the fields of `reading` that nobody gave
    days: tuple[Day, ...] = ()  # under `since` or `until`: how much each day holds
    uploaded: Sparse | None = None  # a copy of `matrix` that reading made on a GPU, to check it there

    def __repr__(self) -> str:
        return f"<Purchases: {self.summary.sizes()}>"

    @property
    def default_min_support(self) -> int:
        """A pair that one person bought is noise and a piece of their history; a matrix is just numbers."""
        return 2 if self.summary.columns else 1

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the item ids, the pairs and their weights, the same for any row order or file form."""
        ids = Spelling(self.items.values.cast(TEXT))
        parts, weights = [ids.lengths, ids.data], set()
        for matrix in filter(None, (self.matrix, self.from_matrix)):
            matrix = matrix.on(np)
            parts += [matrix.starts, matrix.indices, np.empty(0) if matrix.values is None else matrix.values]
            weights.add(len(parts) - 1)
        digest = sha256(repr([len(part) for part in parts]).encode())
        for nth, part in enumerate(parts):
            for piece in pieces(len(part), np):  # all weights as float64 would be a large copy
                digest.update((part[piece].astype(np.float64) if nth in weights else part[piece]).data)
        return digest.hexdigest()

    def on(self, xp: Namespace, threads: int = 1) -> "Purchases":
        """The same purchases with their matrices in the memory of `xp`."""
        nearest = self.uploaded if self.uploaded and self.uploaded.xp is xp else self.matrix
        from_matrix = self.from_matrix and self.from_matrix.on(xp, threads)
        return replace(self, matrix=nearest.on(xp, threads), from_matrix=from_matrix, uploaded=None)

    def attribute(self, name: str) -> pa.Array:
        """A column of the catalogue as large_string, one value for each item; null where it has none."""
        if self.catalogue is None:
            raise SettingsError(f"The column {name!r} is looked up in a catalogue. Give --catalogue FILE.")
        return pick(self.catalogue.column(name), self.catalogue.items.locate(self.items))

    def over(self, items: Ids) -> "Purchases":
        """The same purchases over other items, which include every item that was bought."""
        numbers = self.matrix.xp.asarray(items.locate(self.items).astype(np.int32))

        def renumber(matrix: Sparse) -> Sparse:
            return replace(matrix, indices=numbers.take(matrix.indices), width=len(items))

        return replace(
            self,
            items=items,
            matrix=renumber(self.matrix),
            uploaded=None,
            from_matrix=self.from_matrix and renumber(self.from_matrix),
            labels=None if self.labels is None else pick(self.labels, self.items.locate(items)),
        )
