"""Item vectors as purchases whose customers are the dimensions, so that planning and filters serve both."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import pick, to_numpy
from alsobought.contract import Array, Sparse, to_host
from alsobought.errors import InputError, SettingsError
from alsobought.ids import Ids, Positions
from alsobought.memory.budget import Budget
from alsobought.options.declaring import flag
from alsobought.options.reading import NONE, WITHHELD, Reading
from alsobought.purchases import Purchases
from alsobought.reading.catalogues import add_catalogue
from alsobought.reading.columns.numbering import IdColumn
from alsobought.reading.formats import open_logs
from alsobought.reading.formats.frames import is_frame
from alsobought.reading.id_lists import key_column
from alsobought.reading.log import Log, blaming
from alsobought.reading.matrices import SMALLEST_NORMAL
from alsobought.reading.roles import find_column, guess
from alsobought.reading.sources import find_files, input_files, is_path
from alsobought.summary import Summary, counted

OPTIONS = ("item", "label", "catalogue")  # those of `Reading` that have a meaning here
LISTS = (pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray)
TURNED = 1 << 9  # rows at a time, so that transposing stays in the cache
NPY_COPIES, PARQUET_COPIES = 3, 4  # of a file's bytes, while its vectors are read and turned by dimension


class ItemVectors(Purchases):
    """`matrix` stores every entry, zeros too: its values are the dimensions x items array."""

    @property
    def default_min_support(self) -> int:
        return 1


class VectorSummary(Summary):
    def sizes(self) -> str:
        return f"{counted(self.items, 'vector')} of {counted(self.customers, self.per)}"


class Found(NamedTuple):
    values: Array  # [items, dimensions], in the order of `items`
    items: Ids
    columns: dict[str, str]
    labels: pa.Array | None = None


def read_vectors(source: Any, reading: Reading, budget: Budget | None = None) -> Purchases:
    """From Parquet files or a frame with ids and lists, or from a `.npy` file or an array of rows."""
    for name in reading.given():
        if name not in OPTIONS:
            raise SettingsError(f"{flag(name)} has no meaning with --vectors. Leave it out.")
    if isinstance(reading.catalogue, str) and reading.catalogue == WITHHELD:
        raise SettingsError("The table does not store its --catalogue. Give it again.")
    files, budget = find_files(source) if is_path(source) else [], budget or Budget()
    local = [Path(file.path) for file in files if not file.system]
    is_npy = len(files) == 1 and Path(files[0].path).suffix.lower() == ".npy"
    copies = NPY_COPIES if is_npy else PARQUET_COPIES
    _require(budget, copies * sum(path.stat().st_size for path in local if path.is_file()))
    if is_npy:
        with files[0].open("npy") as contents, files[0].faults():
            array = np.lib.format.read_array(_Metered(contents.stream, budget))  # type: ignore[arg-type]
        found = _from_array(array, files[0].name, reading, budget)
    elif files or is_frame(source):
        found = _from_logs(open_logs(files or source, Reading()), reading, budget)
    else:
        found = _from_array(source, "The array", reading, budget)

    count, dimensions = found.values.shape
    kind = _kept_as(found.values)
    _require(budget, found.values.size * (4 + kind.itemsize))
    starts, indices = np.arange(dimensions + 1) * count, np.tile(np.arange(count, dtype=np.int32), dimensions)
    vectors = ItemVectors(
        matrix=Sparse(starts, indices, _by_dimension(found.values, kind), count),
        items=found.items,
        customers=Positions(dimensions),
        labels=found.labels,
        reading=reading.storable(),
        files=(*input_files(source), *input_files(reading.catalogue)),
        summary=VectorSummary(
            columns=found.columns,
            per="dimension",
            rows_read=count,
            rows_counted=count,
            customers=dimensions,
            items=count,
            pairs=found.values.size,
        ),
    )
    return vectors if reading.catalogue is None else add_catalogue(vectors, reading)


def _require(budget: Budget, size: int) -> None:
    budget.require(size, "for the vectors", "give fewer or shorter vectors")


class _Metered:
    """A stream that is refused once what was read from it fills the budget."""

    def __init__(self, stream: Any, budget: Budget) -> None:
        self._stream, self._budget = stream, budget

    def read(self, size: int) -> Any:
        _require(self._budget, size)
        return self._stream.read(size)


def _from_array(source: Any, name: str, reading: Reading, budget: Budget) -> Found:
    if reading.item or (reading.label and reading.catalogue is None):
        raise SettingsError(f"An array has no column for {'--item' if reading.item else '--label'}.")
    try:
        values = np.asarray(to_host(source) if type(source).__module__ == "cupy" else source)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths. Give all vectors one length.") from None
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must hold real numbers, with a row for each item and a column for each dimension, "
            f"but its shape is {values.shape} and its type {values.dtype}."
        )
    _require(budget, values.size)
    _require_finite(values, name, first_row=0)
    return Found(values, Positions(len(values)), {})


def _from_logs(logs: Any, reading: Reading, budget: Budget) -> Found:
    ids, labels = IdColumn(), IdColumn(words=True)
    parts: list[Array] = []
    places: list[tuple[str, int]] = []  # each part's file and first row
    columns: dict[str, str] = {}
    for log in logs:
        row = log.first_row
        for batch in log.batches(list(range(len(log.columns)))):
            if not len(batch[0]):
                continue
            _require(budget, 3 * sum(column.nbytes for column in batch))
            columns = columns or _roles(log, batch, reading)
            of_role = {role: batch[find_column(log, name, "--vectors")] for role, name in columns.items()}
            for role, gatherer in {"item": ids, "label": labels}.items():
                if role in of_role:
                    with blaming(log.name, columns[role]):
                        gatherer.add(of_role[role], log.typed)
            parts.append(_rows_of(of_role["vector"], parts[0].shape[1] if parts else None, log.name, row))
            places.append((log.name, row))
            row += len(parts[-1])
    if not parts:
        raise InputError("The input of --vectors has no rows. Give a row for each item.")

    def place(row: int) -> str:
        starts = np.cumsum([0, *map(len, parts)])
        name, first = places[part := int(starts.searchsorted(row, "right")) - 1]
        return f"{name}, row {first + row - starts[part]}"

    with blaming(places[0][0], columns["item"]):
        numbers, items = ids.finish()
    if numbers.min() < 0:
        raise InputError(f"{place(numbers.argmin())} has no item id. Give it one, or remove the row.")
    order = np.argsort(numbers, kind="stable")
    if len(repeats := order[1:][np.diff(numbers[order]) == 0]):
        raise InputError(
            f"{place(repeats.min())}: the item {items[numbers[repeats.min()]]!r} has a vector already. "
            "Keep one row for each item."
        )
    _require(budget, 2 * sum(part.nbytes for part in parts))
    found = Found(np.concatenate(parts)[order], items, columns)
    if "label" not in columns:
        return found
    named = labels.finish()
    return found._replace(labels=pick(named.ids.values, named.numbers[order]))


def _roles(log: Log, batch: Any, reading: Reading) -> dict[str, str]:
    """The names of the columns of ids, of vectors and, if there is one, of labels."""
    lists = [name for name, column in zip(log.columns, batch, strict=True) if _holds_vectors(column)]
    if len(lists) != 1 and "vector" not in lists:
        advice = (
            f"Of {', '.join(lists)}, rename one 'vector'." if lists else "Give Parquet with one, or .npy."
        )
        raise InputError(f"{log.name} has no single column with a list of numbers in each row. {advice}")
    others = replace(log, columns=[name for name in log.columns if name not in lists])
    if reading.item:
        item = find_column(log, reading.item, "--item")
    else:
        key = 0 if len(others.columns) == 1 else key_column(others, "item", None)
        item = log.columns.index(others.columns[key])
    roles = {"item": log.columns[item], "vector": lists[0] if len(lists) == 1 else "vector"}
    if reading.label is None:
        guessed = guess(log.columns, "label", [item])
        return roles | {"label": log.columns[guessed[0]]} if guessed else roles
    if reading.label == NONE or reading.catalogue is not None:
        return roles
    return roles | {"label": log.columns[find_column(log, reading.label, "--label")]}


def _holds_vectors(column: Any) -> bool:
    kind = column.type.value_type if isinstance(column, LISTS) else pa.null()
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _rows_of(lists: Any, dimensions: int | None, name: str, first_row: int) -> Array:
    if not _holds_vectors(lists):
        raise InputError(f"{name} has no lists of numbers where the files before it do. Leave it out.")
    lengths = to_numpy(pc.list_value_length(lists))
    wanted = dimensions or int(np.bincount(lengths).argmax())
    if len(odd := np.flatnonzero((lengths != wanted) | (lengths == 0))):
        others = f", and the others have {wanted}" if wanted else ""
        raise InputError(
            f"{name}, row {first_row + odd[0]}: the vector has {counted(lengths[odd[0]], 'number')}{others}. "
            "Give all vectors one length, or remove the row."
        )
    numbers = lists.flatten()
    if numbers.type != pa.float32():
        numbers = numbers.cast(pa.float64(), safe=False)
    values = to_numpy(numbers, np.nan).reshape(len(lists), wanted)
    _require_finite(values, name, first_row)
    return values


def _require_finite(values: Array, name: str, first_row: int) -> None:
    if not (finite := np.isfinite(values)).all():
        raise InputError(
            f"{name}, row {first_row + finite.all(axis=1).argmin()}: the vector holds NaN, infinity or a "
            "null. Mend it, or set it to zeros, which have no neighbours."
        )


def _pieces(values: Array) -> list[slice]:
    return [slice(start, start + TURNED) for start in range(0, len(values), TURNED)]


def _kept_as(values: Array) -> np.dtype[Any]:
    """The type to keep vectors in. A GPU reads a subnormal float32 as 0, so those with one become float64."""
    short = values.dtype.kind == "f" and values.itemsize <= 4
    subnormal = (values[piece][abs(values[piece]) < SMALLEST_NORMAL].any() for piece in _pieces(values))
    return np.dtype(np.float32 if short and not any(subnormal) else np.float64)


def _by_dimension(values: Array, kind: np.dtype[Any]) -> Array:
    """The numbers of the vectors end to end, one dimension after another."""
    turned = np.empty(values.shape[::-1], kind)
    for piece in _pieces(values):
        turned[:, piece] = values[piece].T
    return turned.ravel()
