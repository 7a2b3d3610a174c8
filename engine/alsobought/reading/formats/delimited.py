"""Delimited text. Arrow parses it a block at a time, every column as text, so that no id is rewritten."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

import pyarrow as pa
import pyarrow.csv

from alsobought.arrays import TEXT, texts
from alsobought.errors import InputError, SettingsError
from alsobought.options.reading import Reading
from alsobought.reading.files import Contents, empty_file
from alsobought.reading.formats.headers import SAMPLE_ROWS, find_header
from alsobought.reading.formats.text import decoded, last_line_end, whole_rows
from alsobought.reading.log import Batches, Log
from alsobought.reading.roles import is_usual_name, simplified
from alsobought.summary import counted

SEPARATORS = ("\t", "::", ";", "|", ",", "\x01", " ")  # of two that fit, the one that is rarer within a cell
SAMPLE_BYTES = 1 << 17
PARSE_BYTES = 1 << 22  # what one of Arrow's threads takes at a time
_UNIT = b"\x1f"  # stands in for a separator of several bytes, which Arrow cannot take


def separator_hint(text: bytes, reading: Reading) -> tuple[str | None, bytes]:
    """The separator that --separator or Excel's `sep=` line names, and the text after such a line."""
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(reading.separator or "", reading.separator)
    if separator is not None and (not separator or re.search(r'["\r\n\0]', separator)):
        raise SettingsError(f"--separator cannot be {separator!r}. Give a character such as ';', or 'tab'.")
    if hint := re.match(rb'"?sep=([ -~\t])"?[^\w\r\n]*(\r\n?|\n)', text, re.IGNORECASE):
        return separator or hint[1].decode(), text[hint.end() :]
    return separator, text


def open_delimited(name: str, contents: Contents, reading: Reading) -> Log:
    return _open(name, whole_rows(name, decoded(name, contents.stream, reading.encoding)), reading)


def open_id_lines(name: str, contents: Contents, role: str, name_in_log: str | None) -> Log:
    """One id a line, whatever marks it holds. With a header that names the ids' column, a table."""
    text = b"".join(decoded(name, contents.stream, None))
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.decode().strip())]
    names = re.split(r"[\t;|,]", lines[0])
    if any(
        is_usual_name(cell, role) or simplified(cell) in ("id", simplified(name_in_log or "id"))
        for cell in names
    ):
        if len(names) > 1:
            return _open(name, iter([text]), Reading())
        del lines[0]
    ids = texts(line[1:-1].replace('""', '"') if re.fullmatch('".*"', line) else line for line in lines)
    return Log(name, ["id"], lambda wanted: iter([[ids]]), typed=False)


def _open(name: str, blocks: Iterator[bytes], reading: Reading) -> Log:
    start = next(blocks, b"")
    if len(start) < SAMPLE_BYTES:
        start += next(blocks, b"")
    separator, first = separator_hint(start, reading)
    hint = len(first) < len(start)
    separator = separator or _sniff(first)
    first, delimiter = (
        _one_byte(first, separator),
        separator.encode() if len(separator.encode()) == 1 else _UNIT,
    )

    rows, ends = _sample(first, delimiter)
    if (header := find_header(rows, reading)) is None:
        raise empty_file(name)
    columns, data = header.columns, [row for row in rows[header.skipped :] if row]
    if data and all(len(row) == len(columns) + 1 and not row[-1] for row in data):
        columns = [*columns, ""]  # every row but the header ends in a separator
    rest = chain([first[ends[header.skipped] :]], (_one_byte(block, separator) for block in blocks))
    parser = _Parser(name, delimiter, len(columns), first_row=header.skipped + 1 + hint)
    return Log(
        name, columns, partial(parser.batches, rest), typed=False, first_row=parser.row, titles=header.titles
    )


def _one_byte(block: bytes, separator: str) -> bytes:
    """The block with one byte between cells. Columns that are lined up with spaces have several."""
    if separator == " " and re.search(rb"  | [\r\n]|[\r\n] |^ | $", block):
        return re.sub(rb'("[^"]*")|(?<![^\r\n]) +| +(?![^\r\n])|( ) +', rb"\1\2", block)
    if len(separator.encode()) > 1:
        if b'"' not in block:
            return block.replace(separator.encode(), _UNIT)
        pattern = rb'("[^"\r\n]*")|' + re.escape(separator.encode())
        return re.sub(pattern, lambda match: match[1] or _UNIT, block)
    if separator in ",;" and b'"' in block and f'{separator} "'.encode() in block:
        cell = (
            rb'(?<![^%s\r\n]) *("(?:[^"]|"")*+")' % separator.encode()
        )  # a quote opens a cell after spaces, too
        return re.sub(cell, rb"\1", block)
    return block


def _sample(block: bytes, delimiter: bytes) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offset of each."""
    end = len(block) if len(block) <= SAMPLE_BYTES else last_line_end(block, SAMPLE_BYTES) or None
    lines = block[:end].splitlines(keepends=True)
    reader = csv.reader(map(bytes.decode, lines), delimiter=delimiter.decode())
    rows, ends = [], [0]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        ends.append(sum(map(len, lines[: reader.line_num])))
    return rows, ends


def _sniff(block: bytes) -> str:
    """The separator that gives the most rows of one width. Spaces count only where nothing else fits."""
    sample = block[: last_line_end(block, SAMPLE_BYTES // 4) if len(block) > SAMPLE_BYTES else len(block)]

    def fit(separator: str) -> float:
        if separator.encode() not in sample:
            return 0
        delimiter = separator.encode() if len(separator) == 1 else _UNIT
        widths = Counter(
            len(row) for row in _sample(_one_byte(sample, separator), delimiter)[0] if len(row) > 1
        )
        return max(widths.values(), default=0) / (4 if separator == " " else 1)

    return max(SEPARATORS, key=fit)


def _open_quote(text: bytes, stop: int, delimiter: bytes) -> int | None:
    """Where the quoted cell starts that is still open at `stop`, if one is.

    An even run of quotes changes nothing. An odd one at the start of a cell opens or closes; anywhere else
    it closes or is plain text, so that nothing is open after it and the search can end there.
    """
    turns = []
    while (end := text.rfind(b'"', 0, stop) + 1) > 0:
        stop = end - 1
        while stop and text[stop - 1] == ord('"'):
            stop -= 1
        if (end - stop) % 2:
            if stop and text[stop - 1] not in delimiter + b"\r\n":
                break
            turns.append(stop)
    return turns[0] if len(turns) % 2 else None


class _Parser:
    def __init__(self, name: str, delimiter: bytes, width: int, first_row: int) -> None:
        self.name, self.delimiter, self.row = name, delimiter, first_row
        self.columns = [str(at) for at in range(width)]

    def batches(self, blocks: Iterator[bytes], wanted: list[int]) -> Batches:
        names = [self.columns[at] for at in wanted]
        for block in whole_rows(self.name, blocks, self._last_row_end):
            table = (
                self._parse(block, names) if _open_quote(block, len(block), self.delimiter) is None else None
            )
            if table is None or (b'"' in block and len(table) < max(block.count(b"\n"), block.count(b"\r"))):
                self._refuse_stray_quote(block, names)
            assert table is not None
            self.row += len(table)
            yield from (batch.columns for batch in table.to_batches())

    def _refuse_stray_quote(self, block: bytes, names: list[str]) -> None:
        """Arrow lets a quote that is never closed, or is closed by another stray one, swallow whole rows."""
        inner = rb"[^%s\r\n]" % re.escape(self.delimiter)
        on_one_line, on_several = rb'"(?:[^"\r\n]++|"")*+"', rb'"(?:[^"]++|"")*+"(?!%s)' % inner
        sound = re.match(rb'(?:[^"]++|(?<=%s)"|%s|%s)*+' % (inner, on_one_line, on_several), block)
        if sound and sound.end() < len(block):
            before = block[: self._last_row_end(block[: sound.end() + 1])]
            raise InputError(
                f"{self.name}, row {self.row + (len(self._parse(before, names)) if before else 0):,}: a quote "
                "is opened and never closed. Close it, or export the file again if it was cut short."
            )

    def _last_row_end(self, text: bytes) -> int:
        end = last_line_end(text)
        while (opened := _open_quote(text, end, self.delimiter)) is not None:
            end = last_line_end(text, opened)
        return end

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

        # One thread and one piece: then a row of any length fits, and Arrow knows each row's number.
        ragged = []

        def judge(row: pa.csv.InvalidRow) -> str:
            ragged.append(row)
            return "error"

        read.use_threads, read.block_size, parse.invalid_row_handler = False, len(block) + 1, judge
        blank = rb"(?<![^\r\n])[ \t\x1a\0%s]+(?![^\r\n])" % re.escape(self.delimiter)
        try:
            return pa.csv.read_csv(pa.BufferReader(re.sub(blank, b"", block) or b"\n"), read, parse, convert)
        except pa.ArrowInvalid:
            if not ragged:
                raise
        row = ragged[0]
        raise InputError(
            f"{self.name}, row {self.row + row.number - 1:,}: {counted(row.actual_columns, 'cell')} where there are "
            f"{row.expected_columns} columns, in {row.text[:80]!r}. Mend or remove the row, or put quotes "
            "around cells that hold the separator. For one basket a line, give --format baskets."
        )
