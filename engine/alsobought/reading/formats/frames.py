"""Tables in memory. Only the columns that a job uses are converted, so no other can fail it."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from alsobought.arrays import texts
from alsobought.errors import InputError
from alsobought.reading.log import BATCH_ROWS, Batches, Log, in_batches

NAME = "the data frame"


def is_frame(source: Any) -> bool:
    return isinstance(source, Mapping) or any(hasattr(type(source), name) for name in ("columns", "schema"))


def frame_log(frame: Any, on_host: bool) -> Log:
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if is_frame(frame) and "cudf" in libraries:
        from alsobought.reading.formats.device import cudf_is_recent, device_frame_log

        stays = not on_host and cudf_is_recent()
        return device_frame_log(NAME, frame) if stays else _stream_log(frame.to_arrow())
    if is_frame(frame) and "pandas" in libraries:
        index = [(name, frame.index.get_level_values(at)) for at, name in enumerate(frame.index.names)]
        named = [(name, level) for name, level in index if name is not None and name not in frame.columns]
        return _columns_log([*frame.items(), *named])
    if is_frame(frame) and "polars" in libraries:
        return _polars_log(frame.lazy())
    if isinstance(frame, Mapping):
        return _columns_log(list(frame.items()))
    if hasattr(frame, "scanner"):
        return _dataset_log(frame)
    if hasattr(frame, "to_reader") or hasattr(frame, "__arrow_c_stream__"):
        return _stream_log(frame)
    raise InputError(
        f"Purchases cannot be read from a {type(frame).__name__}. Give a path, a data frame, an Arrow "
        "dataset or stream, or a sparse matrix such as scipy.sparse.csr_array(dense). "
        "Item vectors go in as vectors=."
    )


def column_log(values: Iterable[Any]) -> Log:
    """A sequence of ids as a table of one column."""
    return _columns_log(
        [("id", values if hasattr(values, "dtype") or hasattr(values, "type") else list(values))]
    )


def _columns_log(columns: list[tuple[Any, Any]]) -> Log:
    def batches(wanted: list[int]) -> Batches:
        arrays = [_to_arrow(columns[at][1]) for at in wanted]
        if len(set(map(len, arrays))) > 1:
            raise InputError(f"The columns of {NAME} differ in length. Give each a value for every row.")
        return in_batches(arrays)

    return Log(NAME, [str(name) for name, _ in columns], batches)


def _to_arrow(values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # numbers mixed with text, mostly
        return texts(map(spelled, values))


def spelled(value: Any) -> str | None:
    """A cell of a column of mixed types, as text. A whole number that became a float is whole again."""
    if isinstance(value, float):
        return None if value != value else str(int(value) if value.is_integer() else value)
    return None if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def _polars_log(frame: Any) -> Log:
    names = frame.collect_schema().names()

    def batches(wanted: list[int]) -> Batches:
        chosen = frame.select([names[at] for at in wanted]).collect()
        for piece in chosen.iter_slices(BATCH_ROWS):
            yield from in_batches(piece.to_arrow().columns)

    return Log(NAME, names, batches)


def _dataset_log(dataset: Any) -> Log:
    names = dataset.schema.names

    def batches(wanted: list[int]) -> Batches:
        for batch in dataset.to_batches(columns=[names[at] for at in wanted], batch_size=BATCH_ROWS):
            yield batch.columns

    return Log("the dataset", names, batches)


def _stream_log(source: Any) -> Log:
    if isinstance(source, pa.Table | pa.RecordBatch):
        return _columns_log(list(zip(source.schema.names, source.columns, strict=True)))
    try:
        reader = (
            source.to_reader() if hasattr(source, "to_reader") else pa.RecordBatchReader.from_stream(source)
        )
    except pa.ArrowInvalid:
        raise InputError(
            f"A {type(source).__name__} is one column. Give a table of customers and items."
        ) from None

    def batches(wanted: list[int]) -> Batches:
        for batch in reader:
            yield from in_batches(batch.select(wanted).columns)

    return Log("the stream", reader.schema.names, batches)
