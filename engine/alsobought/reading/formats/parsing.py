"""Arrow parses delimited text a block at a time, every column as text, so that no id is rewritten."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from alsobought.arrays import TEXT
from alsobought.errors import InputError
from alsobought.reading.formats.text import last_line_end, whole_rows
from alsobought.reading.log import Batches
from alsobought.summary import counted

PARSE_BYTES = 1 << 20  # what one of Arrow's threads takes at a time
NEAR_BYTES = 1 << 12  # where there are quotes at all, this much nearly always shows whether one is open


class BlockParser:
    def __init__(self, name: str, delimiter: bytes, width: int, first_row: int) -> None:
        self.name, self.delimiter, self.row = name, delimiter, first_row
        self.columns = [str(at) for at in range(width)]

    def batches(self, blocks: Iterator[bytes], wanted: list[int]) -> Batches:
        names = [self.columns[at] for at in wanted]
        for block in whole_rows(self.name, blocks, self._last_row_end):
            quoted, data = b'"' in block, np.frombuffer(block, np.uint8)
            if quoted and self._open_quote(block, len(block)) is not None:
                self._refuse_stray_quote(block, names)
            table = self._parse(block, names)
            if quoted and len(table) < max(np.count_nonzero(data == end) for end in b"\r\n"):
                self._refuse_stray_quote(block, names)
            self.row += len(table)
            yield [column.combine_chunks() for column in table.columns]

    def _refuse_stray_quote(self, block: bytes, names: list[str]) -> None:
        """Arrow lets a quote that is never closed, or is closed by another stray one, swallow whole rows."""
        inner = rb"[^%s\r\n]" % re.escape(self.delimiter)
        on_one_line, on_several = rb'"(?:[^"\r\n]++|"")*+"', rb'"(?:[^"]++|"")*+"(?!%s)' % inner
        sound = re.match(rb'(?:[^"]++|(?<=%s)"|%s|%s)*+' % (inner, on_one_line, on_several), block)
        if sound and sound.end() < len(block):
            before = block[: self._last_row_end(block[: sound.end() + 1])]
            row = self.row + (len(self._parse(before, names)) if before else 0)
            raise InputError(
                f"{self.name}, row {row:,}: a quote is opened and never closed. "
                "Close it, or export the file again if it was cut short."
            )

    def _last_row_end(self, text: bytes) -> int:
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
            settled = np.flatnonzero((odd > 0) & ~np.isin(data[odd - 1], list(self.delimiter + b"\r\n")))
            if len(settled):
                odd = odd[settled[-1] + 1 :]
                break
        return int(odd[-1]) if len(odd) % 2 else None

    def _parse(self, block: bytes, names: list[str]) -> pa.Table:
        """Empty lines stay, as rows without an item, so that rows keep a spreadsheet's numbers."""
        parse = pa.csv.ParseOptions(
            delimiter=self.delimiter.decode(), newlines_in_values=b'"' in block, ignore_empty_lines=False
        )
        convert = pa.csv.ConvertOptions(
            include_columns=names,
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )
        read = pa.csv.ReadOptions(column_names=self.columns, block_size=PARSE_BYTES)
        try:
            return pa.csv.read_csv(pa.BufferReader(block), read, parse, convert)
        except pa.ArrowInvalid:
            pass

        # Again with blank rows emptied, in one piece: then any row fits, and Arrow knows each row's number.
        read.use_threads, read.block_size = False, len(block) + 1
        blank = rb"(?<![^\r\n])[ \t\x1a\0%s]+(?![^\r\n])" % re.escape(self.delimiter)
        try:
            return pa.csv.read_csv(pa.BufferReader(re.sub(blank, b"", block) or b"\n"), read, parse, convert)
        except pa.ArrowInvalid as error:  # it quotes the row, which may name a customer
            if not (ragged := re.search(r"Row #(\d+): Expected \d+ columns, got (\d+)", str(error))):
                raise
        raise InputError(
            f"{self.name}, row {self.row + int(ragged[1]) - 1:,}: {counted(int(ragged[2]), 'cell')} where "
            f"there are {len(self.columns)} columns. Mend or remove the row, or put quotes around cells that "
            "hold the separator. For one basket a line, give --format baskets."
        )
