"""The cells of a column, whatever its Arrow type, as text or as whole numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import TEXT, Spelling, to_arrow, to_numpy
from alsobought.contract import Array
from alsobought.reading.log import Coded, Column, UnusableColumn

FIRST_FEW = 64  # rows that settle most questions about a column


def split(column: Column) -> tuple[Array | None, pa.Array]:
    """A column as codes and the values that they point to; or as no codes, and a value for each row."""
    if not isinstance(column, pa.Array):
        return column.coded()
    if pa.types.is_dictionary(column.type):
        return Coded(to_numpy(column.indices.cast(pa.int32()), -1), column.dictionary)
    return None, column


def as_text(values: pa.Array) -> pa.Array:
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if pa.types.is_fixed_size_binary(values.type):  # UUIDs and hashes
        present, data = pa.concat_arrays([values]).buffers()
        digits = pa.py_buffer(data.to_pybytes().hex().encode())
        values = pa.Array.from_buffers(pa.binary(2 * values.type.byte_width), len(values), [present, digits])
    if pa.types.is_floating(values.type):
        values = to_arrow(numbers := to_numpy(values, np.nan), ~np.isnan(numbers))
    try:
        return values.cast(TEXT)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise UnusableColumn(f"holds {values.type}, not one number or text a row. Choose another") from None


def trimmed(values: pa.Array) -> pa.Array:
    """Text without the spaces around it, and null where nothing is left."""
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        raise UnusableColumn(
            "holds text in an unknown encoding. Give --encoding, or export it again"
        ) from None
    values = pc.utf8_trim_whitespace(values)
    return only(values, pc.binary_length(values).cast(pa.bool_()))


def only(values: pa.Array, wanted: pa.Array) -> pa.Array:
    """The values that are `wanted`, and null in place of the others."""
    return pc.if_else(wanted, values, pa.nulls(1, values.type)[0]) if wanted.false_count else values


def all_match(values: pa.Array, pattern: str) -> bool:
    return all(
        not pc.match_substring_regex(part, pattern).false_count for part in (values[:FIRST_FEW], values)
    )


def is_text(type: pa.DataType) -> bool:
    return type in (pa.string(), TEXT, pa.string_view())


def as_ids(values: pa.Array) -> pa.Array:
    """int64 if these are whole numbers of a numeric type, or else large_string."""
    if pa.types.is_floating(values.type):
        numbers = to_numpy(values, np.nan)
        present = ~np.isnan(numbers)
        if (np.abs(numbers) > 2.0 ** (np.finfo(numbers.dtype).nmant + 1)).any():
            raise UnusableColumn(
                "holds ids that lost digits when they were saved as floats. Save them as text"
            )
        if (numbers == np.rint(numbers))[present].all():
            return to_arrow(np.where(present, numbers, 0).astype(np.int64), present)
    whole = pa.types.is_integer(values.type) or pa.types.is_null(values.type)
    if whole and (values.type != pa.uint64() or to_numpy(values).max(initial=0) < 2**63):
        return values.cast(pa.int64())
    return whole_numbers(text := as_text(values)) or text


def whole_numbers(text: pa.Array) -> pa.Array | None:
    """int64, if every id is spelled as the digits of its number. Numbers are quicker to tell apart."""
    if (numbers := cast_or_none(text, pa.int64())) is None:
        return None
    # The cast also takes 007, -0 and 0x7, which are other ids. They have letters, or too many characters.
    plain, spelled = to_numpy(numbers), Spelling(text).data
    powers = range(1, len(str(plain.max(initial=0))))
    digits = len(text) - text.null_count + sum(np.count_nonzero(plain >= 10**power) for power in powers)
    return numbers if digits == len(spelled) and spelled.max(initial=0) <= ord("9") else None


def cast_or_none(values: pa.Array, type: pa.DataType) -> pa.Array | None:
    try:
        values[:FIRST_FEW].cast(type, safe=False)  # a cast is slow for each value that fails
        return values.cast(type, safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
