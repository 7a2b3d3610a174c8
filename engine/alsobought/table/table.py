"""The Table that users hold."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.errors import SettingsError, import_extra
from alsobought.ids import MOST_IDS, as_written
from alsobought.options.declaring import require_count
from alsobought.table.provenance import Provenance
from alsobought.table.rows import Neighbour, Rows


class Table:
    """For every item, its best neighbours in order. `build` and `load` make one."""

    def __init__(self, rows: Rows, inputs: tuple[Path, ...] = (), path: Path | None = None) -> None:
        self._rows = rows
        self._inputs = inputs
        self._path = path

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<alsobought.Table of {len(self):,} rows>"

    @property
    def provenance(self) -> Provenance:
        """The settings that made the table, and a fingerprint of the purchases."""
        return self._rows.provenance

    @property
    def items(self) -> pa.Array:
        """The ids that number the rows and columns of `to_scipy()`."""
        return self._rows.items.values

    @property
    def files(self) -> tuple[Path, ...]:
        """The local files that the table was built or loaded from."""
        return self._inputs if self._path is None else (self._path,)

    def similar(self, item: Any, n: int | None = None) -> list[Neighbour]:
        """An item's first `n` neighbours, or all of them. An item that has no rows gives an empty list."""
        if isinstance(item, Iterable) and not isinstance(item, str):
            raise SettingsError(
                f"similar takes one item's id, not a {type(item).__name__}. Call it for each."
            )
        return self._rows.of_item(as_written(item), MOST_IDS if n is None else require_count("n", n))

    def groups(self) -> Iterator[pa.Table]:
        """The rows in order, some whole lists at a time, for a table that need not fit in memory."""
        return self._rows.groups()

    def to_arrow(self) -> pa.Table:
        return self._rows.whole()

    def to_pandas(self) -> Any:
        import_extra("pandas", "all")
        return self.to_arrow().to_pandas()

    def to_cudf(self) -> Any:
        return import_extra("cudf", "cudf").DataFrame.from_arrow(self.to_arrow())

    def to_scipy(self) -> Any:
        """The scores as an items x items CSR array, with a row for each item's list. See `items`."""
        from scipy.sparse import csr_array

        lengths, neighbours, scores = self._rows.numbered()
        starts = np.zeros(len(lengths) + 1, np.int32 if len(scores) < 2**31 else np.int64)
        np.cumsum(lengths, out=starts[1:])
        matrix = csr_array((scores, neighbours, starts), shape=(len(lengths), len(lengths)))
        matrix.sort_indices()
        return matrix

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write `.parquet`, `.csv` or `.jsonl`, or a folder of Parquet parts if the path has no suffix.

        Without `force`, a table from a much larger log is not replaced: that raises `GuardError`.
        """
        from alsobought.table.saving import Target

        target = Target(path, force)
        target.keep_apart_from(self._inputs)
        target.write(self.groups(), self._rows.schema, self.provenance)


def load(path: str | PathLike[str]) -> Table:
    """Open a saved table: a Parquet file, or a folder of parts. Rows are read when they are needed."""
    from alsobought.table.stored import Stored

    place = Path(path).expanduser()
    return Table(Stored(place), path=place.absolute())
