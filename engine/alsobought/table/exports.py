"""Writing a table as text, for other programs."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import CSVWriter

from alsobought.arrays import TEXT, texts

FORMULA = r"^\s*[=+\-@]|^[\t\r]"  # what a spreadsheet would run
SIGNED_NUMBER = r"^[+\-][0-9]+(\.[0-9]+)?$"  # begins like a formula, and runs nothing

log = logging.getLogger("alsobought")


def write_csv(path: Path, groups: Iterator[pa.Table], schema: pa.Schema) -> None:
    changed_ids = False
    with CSVWriter(str(path), schema) as writer:
        for group in groups:
            columns = {name: group[name] for name in schema.names}
            for name, column in columns.items():
                if column.type == TEXT and (guarded := _guard_formulas(column)) is not None:
                    columns[name] = guarded
                    changed_ids |= not name.endswith("label")
            writer.write_table(pa.Table.from_arrays(list(columns.values()), schema=schema))
    if changed_ids:
        log.warning(
            "Some ids begin like a spreadsheet formula, and have a leading ' in the CSV file. "
            "Parquet and JSON Lines keep them as they are."
        )


def _guard_formulas(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The text with a ' before each formula, or None if it holds none."""
    distinct = pc.unique(text)
    runs = pc.and_not(*(pc.match_substring_regex(distinct, each) for each in (FORMULA, SIGNED_NUMBER)))
    formulas = distinct.filter(runs)
    return pc.if_else(pc.is_in(text, formulas), _joined("'", text), text) if len(formulas) else None


def write_json_lines(
    path: Path, groups: Iterator[pa.Table], schema: pa.Schema, owner: str = "item", listed: str = "neighbours"
) -> None:
    """One line for each list: its owner's id and label, and the other columns under `listed`."""
    of_owner = [name for name in schema.names if name.startswith(owner)]
    of_entry = [name for name in schema.names if name not in of_owner]
    with path.open("wb") as file:
        for group in groups:
            starts = np.flatnonzero(group["rank"].to_numpy() == 1)
            entries = _joined("{", *_members(group.select(of_entry)), "}")
            lists = pa.LargeListArray.from_arrays(np.append(starts, len(group)), entries)
            heads = _members(group.select(of_owner).take(starts))
            lines = _joined("{", *heads, f',"{listed}":[', pc.binary_join(lists, _text(",")), "]}\n")
            file.write(
                pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), _text(""))[
                    0
                ].as_buffer()
            )


def _members(rows: pa.Table) -> list[pa.Array | str]:
    """The pieces of `"name":value,"name":value` for each row."""
    pieces = []
    for name in rows.column_names:
        pieces += [",", f'"{name}":', _as_json(rows[name].combine_chunks())]
    return pieces[1:]


def _as_json(values: pa.Array) -> pa.Array:
    if values.type != TEXT:
        return values.cast(TEXT).fill_null("null")
    quoted = _joined('"', values, '"').fill_null("null")
    special = pc.match_substring_regex(values, r'["\\\x00-\x1f\x{85}\x{2028}\x{2029}]').fill_null(False)
    distinct = values.filter(special).dictionary_encode()
    escaped = texts(map(json.dumps, distinct.dictionary.to_pylist()))
    return pc.replace_with_mask(quoted, special, escaped.take(distinct.indices)) if len(escaped) else quoted


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*(_text(p) if isinstance(p, str) else p for p in (*pieces, "")))


def _text(text: str) -> pa.Scalar:
    return texts([text])[0]
