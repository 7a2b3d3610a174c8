"""Arrow parses delimited text a block at a time, every column as text, so that no id is rewritten."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.csv

from alsobought.arrays import TEXT
from alsobought.reading.formats.blocks import BadRow
from alsobought.reading.formats.text import last_line_end
from alsobought.summary import counted

NEAR_BYTES = 1 << 12  # where there are quotes at all, this much nearly always shows whether one is open


class BlockParser:
    def __init__(self, delimiter: bytes, width: int, wanted: list[int]) -> None:
        self._delimiter, self._columns = delimiter, [str(at) for at in range(width)]
        self._convert = pa.csv.ConvertOptions(
            include_columns=[self._columns[at] for at in wanted],
            column_types={self._columns[at]: TEXT for at in wanted},
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )

    def parse(self, block: bytes) -> tuple[pa.Table, int]:
        quoted, data = b'"' in block, np.frombuffer(block, np.uint8)
        if quoted and self._open_quote(block, len(block)) is not None:
            self._refuse_stray_quote(block)
        table = self._table(block)
        if quoted and any(len(table) < np.count_nonzero(data == end) for end in b"\r\n" if end in block):
            self._refuse_stray_quote(block)
        return table, len(table)

    def _refuse_stray_quote(self, block: bytes) -> None:
        """Arrow lets a quote that is never closed, or is closed by another stray one, swallow whole rows."""
        inner = rb"[^%s\r\n]" % re.escape(self._delimiter)
        on_one_line, on_several = rb'"(?:[^"\r\n]++|"")*+"', rb'"(?:[^"]++|"")*+"(?!%s)' % inner
        sound = re.match(rb'(?:[^"]++|(?<=%s)"|%s|%s)*+' % (inner, on_one_line, on_several), block)
        if sound and sound.end() < len(block):
            before = block[: self.last_row_end(block[: sound.end() + 1])]
            raise BadRow(
                len(self._table(before)) if before else 0,
                "a quote is opened and never closed. Close it, or export the file again if it was cut short.",
            )

    def last_row_end(self, text: bytes) -> int:
        end = last_line_end(text)
        while b'"' in text and (opened := self._open_quote(text, end)) is not None:
            end = last_line_end(text, opened)
        return end

    def _open_quote(self, text: bytes, stop: int) -> int | None:
        """Where the quoted cell starts that is still open at `stop`, if one is.

        An even run of quotes changes nothing. An odd one at the start of a cell opens or closes. Anywhere
        else it closes or is plain text, so nothing is open after it, whatever came before.
        """
        stop = text.rfind(b'"', 0, stop) + 1
        data = np.frombuffer(text, np.uint8, stop)
        for start in (last_line_end(text, max(stop - NEAR_BYTES, 0)), 0):
            edges = start + np.flatnonzero(np.diff(data[start:] == ord('"'), prepend=False, append=False))
            odd = edges[::2][(edges[1::2] - edges[::2]) % 2 == 1]
            settled = np.flatnonzero((odd > 0) & ~np.isin(data[odd - 1], list(self._delimiter + b"\r\n")))
            if len(settled):
                odd = odd[settled[-1] + 1 :]
                break
        return int(odd[-1]) if len(odd) % 2 else None

    def _table(self, block: bytes) -> pa.Table:
        """Empty lines stay, as rows without an item, so that rows keep a spreadsheet's numbers."""
        read = pa.csv.ReadOptions(column_names=self._columns, use_threads=False, block_size=len(block) + 1)
        parse = pa.csv.ParseOptions(delimiter=self._delimiter.decode(), ignore_empty_lines=False)
        with suppress(pa.ArrowInvalid):
            return pa.csv.read_csv(pa.BufferReader(block), read, parse, self._convert)
        blank_row = rb"(?<![^\r\n])[ \t\x1a\0%s]+(?![^\r\n])" % re.escape(self._delimiter)
        try:
            emptied = re.sub(blank_row, b"", block) or b"\n"
            return pa.csv.read_csv(pa.BufferReader(emptied), read, parse, self._convert)
        except pa.ArrowInvalid as error:  # it quotes the row, which may name a customer
            if not (ragged := re.search(r"Row #(\d+): Expected \d+ columns, got (\d+)", str(error))):
                raise
        raise BadRow(
            int(ragged[1]) - 1,
            f"{counted(int(ragged[2]), 'cell')} where there are {len(self._columns)} columns. Mend or remove "
            "the row, or put quotes around cells that hold the separator. For one basket a line, give "
            "--format baskets.",
        )
