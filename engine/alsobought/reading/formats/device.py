"""cuDF frames, and Parquet through cuDF. Rows stay on the GPU; only a column's distinct values leave it."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.contract import Array, Namespace
from alsobought.reading.columns.moments import NO_TIME
from alsobought.reading.log import Batches, Coded, Log, UnusableColumn
from alsobought.reading.sources.files import File

BATCH_ROWS = 1 << 26  # row groups are read this many rows at a time: far below the 2**31 of a cuDF column
OLDEST_CUDF = (26, 10)


def cudf_is_recent() -> bool:
    """Whether the installed cuDF is at least the release that the calls here were written for."""
    import cudf

    year, month = map(int, cudf.__version__.split(".")[:2])
    if not (recent := (year, month) >= OLDEST_CUDF):
        logging.getLogger("alsobought").info(
            "Reading on the CPU, because cuDF %s is older than %s.%s.", cudf.__version__, *OLDEST_CUDF
        )
    return recent


@dataclass(frozen=True)
class CudfColumn:
    series: Any

    def __len__(self) -> int:
        return len(self.series)

    def coded(self) -> Coded:
        try:
            codes, values = self.series.factorize()
        except (TypeError, NotImplementedError):
            raise UnusableColumn(
                f"holds {self.series.dtype}, not one number or text a row. Choose another"
            ) from None
        values = values.to_arrow()
        plain = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        return Coded(codes.astype(np.int32), plain)

    def numbers(self) -> Array | None:
        if self.series.dtype.kind not in "biuf":
            return None
        return self.series.astype("float64").to_cupy(na_value=np.nan)

    def moments(self) -> Array | None:
        if self.series.dtype.kind != "M":
            return None
        in_utc = self.series.dt.tz_convert(None) if getattr(self.series.dtype, "tz", None) else self.series
        return in_utc.astype("datetime64[us]").astype("int64").to_cupy(na_value=int(NO_TIME))


def device_frame_log(name: str, frame: Any) -> Log:
    import cupy

    def batches(wanted: list[int]) -> Batches:
        yield [CudfColumn(frame.iloc[:, at]) for at in wanted]

    return Log(name, [str(column) for column in frame.columns], batches, xp=cupy)


def open_parquet_on_device(file: File, xp: Namespace) -> Log:
    import cudf
    import pyarrow.parquet as pq

    with file.faults():
        metadata = pq.read_metadata(file.path)
    columns = metadata.schema.to_arrow_schema().names
    ends = np.cumsum([metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)])

    def batches(wanted: list[int]) -> Batches:
        names = [columns[at] for at in wanted]
        for batch in np.unique(ends // BATCH_ROWS):
            groups = np.flatnonzero(ends // BATCH_ROWS == batch).tolist()
            frame = cudf.read_parquet(
                file.path, columns=names, row_groups=[groups], use_pandas_metadata=False
            )
            yield [CudfColumn(frame[name]) for name in names]

    return Log(file.name, columns, batches, xp=xp)
