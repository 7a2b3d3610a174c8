"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.json

from alsobought.arrays import TEXT, texts
from alsobought.errors import InputError
from alsobought.options.reading import Reading
from alsobought.reading.formats.frames import spelled
from alsobought.reading.formats.text import whole_lines
from alsobought.reading.log import Batches, Log, in_batches
from alsobought.reading.sources.files import Contents, empty_file

SAMPLE_BYTES = 1 << 20  # the keys in this much of the file are its columns


def open_json_lines(name: str, contents: Contents, reading: Reading) -> Log:
    blocks = whole_lines(name, contents.stream, reading.encoding)
    first = next(blocks, b"")
    sample = first[: first.find(b"\n", SAMPLE_BYTES) + 1 or len(first)]
    kinds: dict[str, set[type]] = {}
    for record in _records(name, sample, 1):
        for key, value in record.items():
            kinds.setdefault(key, set()).update([] if value is None else [type(value)])
    if not kinds:
        raise empty_file(name)
    columns = list(kinds)

    def batches(wanted: list[int]) -> Batches:
        schema = pa.schema((columns[at], _arrow_type(kinds[columns[at]])) for at in wanted)
        options = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        line = 1
        for block in chain([first], blocks):
            try:
                yield from in_batches(
                    pa.json.read_json(pa.BufferReader(block), parse_options=options).columns
                )
            except pa.ArrowInvalid:  # Arrow takes one type a key, and JSON may mix 71053 with "85123A"
                records = list(_records(name, block, line))
                yield [_column(name, key, [record.get(key) for record in records]) for key in schema.names]
            line += block.count(b"\n")

    return Log(name, columns, batches)


def _arrow_type(kinds: set[type]) -> pa.DataType:
    return pa.int64() if kinds <= {int} else pa.float64() if kinds <= {int, float} else TEXT


def _column(name: str, key: str, values: list[Any]) -> pa.Array:
    kinds = {type(value) for value in values if value is not None}
    if kinds & {list, dict}:
        raise InputError(
            f"{name}: the column {key!r} holds lists or objects, not one number or text a row. "
            "Choose another, or write one line for each item."
        )
    column = texts(map(spelled, values))
    try:
        return column.cast(_arrow_type(kinds))
    except pa.ArrowInvalid:  # whole numbers beyond 64 bits
        return column


def _records(name: str, block: bytes, first_line: int) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(block.splitlines(), first_line):
        try:
            record = json.loads(line.decode()) if line.strip() else None
        except ValueError:
            record = False
        if isinstance(record, dict):
            yield record
        elif record is not None:
            raise InputError(
                f"{name}, row {number:,} is not a JSON object. "
                "Write one whole object on each line, or export the file again if it was cut short."
            )
