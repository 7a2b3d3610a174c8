"""Parquet and Arrow files."""

from typing import Any

import pyarrow as pa

from alsobought.options.reading import Reading
from alsobought.reading.log import BATCH_ROWS, Batches, Log, in_batches
from alsobought.reading.sources.files import Contents

READ_BYTES = 1 << 20  # at a time, since a row group may be the whole log
TEXT_ROWS = 1 << 18  # at a time, where a row may take a hundred bytes
CODED_BYTES = 5  # a row; text that is spelled out takes four for its length alone


def open_parquet(name: str, contents: Contents, reading: Reading) -> Log:
    import pyarrow.parquet as pq

    source = contents.seekable()
    metadata = pq.read_metadata(source)
    schema = metadata.schema.to_arrow_schema()

    def batches(wanted: list[int]) -> Batches:
        names = [schema.names[at] for at in wanted]
        wide = {schema.names[at] for at in wanted if not pa.types.is_primitive(schema.types[at])}
        coded = _coded_columns(metadata, wide)
        file = pq.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=coded,
            page_checksum_verification=True,
            pre_buffer=False,
            buffer_size=READ_BYTES,
        )
        for batch in file.iter_batches(BATCH_ROWS if len(coded) == len(wide) else TEXT_ROWS, columns=names):
            yield batch.select(names).columns

    return Log(name, schema.names, batches)


def _coded_columns(metadata: Any, names: set[str]) -> list[str]:
    """Those that are stored as a few values and a code for each row, and are best left so."""
    groups = [metadata.row_group(nth) for nth in range(metadata.num_row_groups)]
    leaves = {leaf.path: at for at, leaf in enumerate(metadata.schema) if leaf.logical_type.type == "STRING"}
    sizes = {
        name: sum(group.column(leaves[name]).total_uncompressed_size for group in groups)
        for name in names & leaves.keys()
    }
    return [name for name, size in sizes.items() if size < CODED_BYTES * metadata.num_rows]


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
