"""JSON Lines: one object a line, whose keys are the columns."""

import json
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from alsobought.arrays import TEXT, texts, to_numpy
from alsobought.errors import InputError
from alsobought.options.reading import Reading
from alsobought.reading.formats.blocks import BadRow, parsed
from alsobought.reading.formats.frames import spelled
from alsobought.reading.formats.text import whole_lines
from alsobought.reading.log import Batches, Log
from alsobought.reading.sources.files import Contents, empty_file

SAMPLE_BYTES = 1 << 20  # the keys in this much of the file are its columns


def open_json_lines(name: str, contents: Contents, reading: Reading) -> Log:
    blocks = whole_lines(name, contents.stream, reading.encoding)
    first = next(blocks, b"")
    try:
        types = _types(first[: first.find(b"\n", SAMPLE_BYTES) + 1 or len(first)])
    except BadRow as bad:
        raise bad.at(name, 1) from None
    if not types:
        raise empty_file(name)
    columns = list(types)

    def batches(wanted: list[int]) -> Batches:
        schema = pa.schema((columns[at], types[columns[at]]) for at in wanted)
        return parsed(name, 1, chain([first], blocks), partial(_parse, name, schema))

    return Log(name, columns, batches)


def _types(sample: bytes) -> dict[str, pa.DataType]:
    with suppress(pa.ArrowException, UnicodeDecodeError):
        table = _by_arrow(sample, pa.json.ParseOptions())
        floats = (to_numpy(each.combine_chunks()) for each in table.columns if each.type == pa.float64())
        if not any((np.abs(each) >= 2.0**63).any() for each in floats):  # which may be whole numbers
            return {
                key.name: key.type if key.type in (pa.int64(), pa.float64()) else TEXT for key in table.schema
            }
    records = _records(sample)
    keys = dict.fromkeys(chain.from_iterable(records))
    return {key: _type_of({type(record.get(key)) for record in records}) for key in keys}


def _parse(name: str, schema: pa.Schema, block: bytes) -> tuple[pa.Table, int]:
    try:
        table = _by_arrow(block, pa.json.ParseOptions(schema, unexpected_field_behavior="ignore"))
    except pa.ArrowInvalid:  # Arrow takes one type a key, and JSON may mix 71053 with "85123A"
        records = _records(block)
        table = pa.table(
            {key: _column(name, key, [each.get(key) for each in records]) for key in schema.names}
        )
    return table, int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _by_arrow(block: bytes, options: pa.json.ParseOptions) -> pa.Table:
    whole = pa.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    return pa.json.read_json(pa.BufferReader(block), whole, options)


def _type_of(kinds: set[type]) -> pa.DataType:
    kinds = kinds - {type(None)}
    return pa.int64() if kinds <= {int} else pa.float64() if kinds <= {int, float} else TEXT


def _column(name: str, key: str, values: list[Any]) -> pa.Array:
    kinds = set(map(type, values))
    if kinds & {list, dict}:
        raise InputError(
            f"{name}: the column {key!r} holds lists or objects, not one number or text a row. "
            "Choose another, or write one line for each item."
        )
    cells = list(map(spelled, values))
    "".join(filter(None, cells)).encode()  # refuses damaged text, which `texts` would turn into "?"
    try:
        return texts(cells).cast(_type_of(kinds))
    except pa.ArrowInvalid:  # whole numbers beyond 64 bits
        return texts(cells)


def _records(block: bytes) -> list[dict[str, Any]]:
    records = []
    for row, line in enumerate(block.splitlines()):
        try:
            record = json.loads(line.decode(errors="surrogateescape")) if line.strip() else None
        except ValueError:
            record = False
        if isinstance(record, dict):
            records.append(record)
        elif record is not None:
            raise BadRow(
                row,
                "this is not a JSON object. Write one whole object on each line, with no array around them, "
                "or export the file again if it was cut short.",
            )
    return records
