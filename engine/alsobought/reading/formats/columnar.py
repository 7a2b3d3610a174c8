"""Parquet and Arrow files."""

import pyarrow as pa

from alsobought.options.reading import Reading
from alsobought.reading.log import BATCH_ROWS, Batches, Log, in_batches
from alsobought.reading.sources.files import Contents

READ_BYTES = 1 << 20  # at a time, since a row group may be the whole log
TEXT_ROWS = 1 << 18  # at a time, where a row may take a hundred bytes


def open_parquet(name: str, contents: Contents, reading: Reading) -> Log:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(
        contents.seekable(), page_checksum_verification=True, pre_buffer=False, buffer_size=READ_BYTES
    )
    columns = file.schema_arrow.names

    def batches(wanted: list[int]) -> Batches:
        names = [columns[at] for at in wanted]
        narrow = all(pa.types.is_primitive(file.schema_arrow.types[at]) for at in wanted)
        for batch in file.iter_batches(BATCH_ROWS if narrow else TEXT_ROWS, columns=names):
            yield batch.select(names).columns

    return Log(name, columns, batches)


def open_arrow(name: str, contents: Contents, reading: Reading) -> Log:
    """Arrow's file format, also known as Feather, or its stream format."""
    if contents.head.startswith(b"ARROW1"):
        file = pa.ipc.open_file(contents.seekable())
        schema, records = file.schema, map(file.get_batch, range(file.num_record_batches))
    else:
        records = pa.ipc.open_stream(contents.stream)
        schema = records.schema

    def batches(wanted: list[int]) -> Batches:
        for record in records:
            chosen = record.select(wanted)
            chosen.validate(full=True)  # nothing else checks these bytes before they are used as offsets
            yield from in_batches(chosen.columns)

    return Log(name, schema.names, batches)
