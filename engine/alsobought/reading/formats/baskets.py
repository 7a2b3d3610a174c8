"""One basket a line: items with a separator between them, and no header."""

import re
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import texts, to_arrow, to_numpy
from alsobought.options.reading import Reading
from alsobought.reading.formats.delimited import SAMPLE_BYTES, separator_hint
from alsobought.reading.formats.text import whole_lines
from alsobought.reading.log import Batches, Log
from alsobought.reading.sources.files import Contents, empty_file

BASKETS_IN_A_FILE = 10**10  # line 7 of the second file is basket 10,000,000,007
SAMPLE_LINES = 1000
_CUT = "\x1f"


def open_baskets(name: str, contents: Contents, reading: Reading) -> Log:
    """A log with a row for each item, in which the number of the line is the basket."""
    blocks = whole_lines(name, contents.stream, reading.encoding)
    separator, first = separator_hint(next(blocks, b"") + next(blocks, b""), reading)
    if not first.strip():
        raise empty_file(name)
    separator = separator or _sniff(first[:SAMPLE_BYTES])

    def batches(wanted: list[int]) -> Batches:
        next_basket = contents.ordinal * BASKETS_IN_A_FILE + 1
        for block in chain([first], blocks):
            fed = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
            text = fed.removesuffix(b"\n").decode()
            lines = pc.split_pattern(texts([text]), "\n").flatten()
            cells = pc.split_pattern(lines, separator) if '"' not in text else _split_quoted(lines, separator)
            items = cells.flatten()
            filled = pc.binary_length(pc.utf8_trim_whitespace(items)).cast(pa.bool_())  # the rest is padding
            columns = [to_arrow(to_numpy(cells.value_parent_indices()) + np.int64(next_basket)), items]
            yield [columns[at].filter(filled) for at in wanted]
            next_basket += len(lines)

    return Log(name, ["basket", "item"], batches, typed=False)


def _sniff(sample: bytes) -> str:
    """The mark that most lines have. Spaces separate only where nothing else does."""
    lines = re.sub(rb'"[^"\r\n]*"', b"", sample).splitlines()[:SAMPLE_LINES]
    counts = {mark: sum(mark.encode() in line for line in lines) for mark in ("\t", ";", "|", ",")}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else " "


def _split_quoted(lines: pa.Array, separator: str) -> pa.Array:
    """Mark where each cell ends, passing over quoted separators, and then take the quotes off."""
    mark = "".join(rf"\x{{{ord(character):x}}}" for character in separator)
    cell = rf' *"((?:[^"]|"")*)" *?(?:{mark}|$)|(.*?)(?:{mark}|$)'
    marked = pc.replace_substring_regex(lines, cell, rf"\1\2{_CUT}")
    return pc.split_pattern(pc.replace_substring(marked, '""', '"'), _CUT)
