"""Writing a table as text, for other programs."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import CSVWriter, WriteOptions

from alsobought.arrays import TEXT, Spelling, texts, to_arrow, to_numpy
from alsobought.table.rows import list_starts

FORMULA = r"^\s*[=+\-@]|^[\t\r]"  # what a spreadsheet would run
FORMULA_STARTS = np.isin(np.arange(256), list(b"=+-@ \t\n\f\r"))  # by first byte
SIGNED_NUMBER = r"^[+\-][0-9]+(\.[0-9]+)?$"  # begins like a formula, and runs nothing
UNPRINTABLE = r"[\x00-\x1f\x{85}\x{2028}\x{2029}]"  # in JSON, or to programs that split it into lines
LINE_END = "}]}\n"  # of a row, its list and its line
ROWS_AT_ONCE = 1 << 12  # whose text stays in the processor's cache

log = logging.getLogger("alsobought")


def write_csv(path: Path, groups: Iterator[pa.Table], schema: pa.Schema) -> None:
    changed_ids = False
    with CSVWriter(str(path), schema, write_options=WriteOptions(batch_size=ROWS_AT_ONCE)) as writer:
        for batch in (batch for group in groups for batch in group.to_batches()):
            for nth, column in enumerate(schema):
                if column.type == TEXT and (guarded := _guard_formulas(batch[nth])) is not None:
                    batch = batch.set_column(nth, column, guarded)
                    changed_ids |= not column.name.endswith("label")
            writer.write_batch(batch)
    if changed_ids:
        log.warning(
            "Some ids begin like a spreadsheet formula, and have a leading ' in the CSV file. "
            "Parquet and JSON Lines keep them as they are."
        )


def _guard_formulas(text: pa.Array) -> pa.Array | None:
    """The text with a ' before each formula, or None if it holds none."""
    spelling = Spelling(text)
    if not FORMULA_STARTS[spelling.data[spelling.starts[spelling.lengths > 0]]].any():
        return None
    runs = pc.and_not(*(pc.match_substring_regex(text, each) for each in (FORMULA, SIGNED_NUMBER)))
    return pc.if_else(runs, _joined("'", text), text) if runs.true_count else None


def write_json_lines(
    path: Path, groups: Iterator[pa.Table], schema: pa.Schema, owner: str = "item", listed: str = "neighbours"
) -> None:
    """One line for each list: its owner's id and label, and the other columns under `listed`.

    A group's distinct values are spelled once each, with their keys. The text is those pieces, end to end.
    """
    of_owner = [name for name in schema.names if name.startswith(owner)]
    of_entry = [name for name in schema.names if name not in of_owner]
    with path.open("wb") as file:
        for group in groups:
            columns = [_openings(group, of_owner, listed), *_members(group.select(of_entry))]
            pieces = pa.concat_arrays([each.dictionary for each in columns])
            offsets = np.cumsum([0, *(len(each.dictionary) for each in columns[:-1])], dtype=np.int32)
            codes = [to_numpy(each.indices) for each in columns]
            for start in range(0, len(group), ROWS_AT_ONCE):
                in_order = np.column_stack([each[start : start + ROWS_AT_ONCE] for each in codes]) + offsets
                text = Spelling(pieces.take(to_arrow(in_order.ravel()))).data
                file.write(text[0 if start else len(LINE_END) :].data)
            file.write(LINE_END.encode())


def _openings(rows: pa.Table, of_owner: list[str], listed: str) -> pa.DictionaryArray:
    """What stands before each row's members: the end of the last row, and at a new list, a new line."""
    starts = list_starts(rows)
    owners = (each.dictionary_decode() for each in _members(rows.select(of_owner).take(to_arrow(starts))))
    lines = _joined(LINE_END + "{", *owners, f',"{listed}":[{{')
    places = np.full(len(rows), len(lines), np.int32)
    places[starts] = np.arange(len(lines))
    return pa.DictionaryArray.from_arrays(to_arrow(places), pa.concat_arrays([lines, texts(["},{"])]))


def _members(rows: pa.Table) -> Iterator[pa.DictionaryArray]:
    """For each column, every row's `"name":value`, after a comma unless it is the first."""
    for nth, name in enumerate(rows.column_names):
        coded = rows[name].dictionary_encode("encode").chunks  # they share one dictionary
        members = _joined("," * (nth > 0) + f'"{name}":', _as_json(coded[-1].dictionary))
        yield pa.DictionaryArray.from_arrays(pa.concat_arrays([each.indices for each in coded]), members)


def _as_json(values: pa.Array) -> pa.Array:
    if values.type == TEXT:
        escaped = pc.replace_substring(pc.replace_substring(values, "\\", r"\\"), '"', r"\"")
        rare = to_arrow(to_numpy(pc.match_substring_regex(values, UNPRINTABLE)))
        spelled = texts(map(json.dumps, values.filter(rare).to_pylist()))
        values = pc.replace_with_mask(_joined('"', escaped, '"'), rare, spelled)
    return pc.coalesce(values.cast(TEXT), texts(["null"])[0])


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*(texts([p])[0] if isinstance(p, str) else p for p in (*pieces, "")))
