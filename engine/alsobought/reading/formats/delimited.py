"""Delimited text: its first rows show the separator and the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, islice

import numpy as np

from alsobought.arrays import texts
from alsobought.errors import SettingsError
from alsobought.options.reading import Reading
from alsobought.reading.formats.blocks import parsed
from alsobought.reading.formats.headers import SAMPLE_ROWS, find_header
from alsobought.reading.formats.parsing import BlockParser
from alsobought.reading.formats.text import last_line_end, whole_lines, whole_rows
from alsobought.reading.log import Batches, Log
from alsobought.reading.roles import is_usual_name, simplified
from alsobought.reading.sources.files import Contents, empty_file

SEPARATORS = ("\t", "::", ";", "|", ",", "\x01", " ")  # of two that fit, the one that is rarer within a cell
SAMPLE_BYTES = 1 << 17
_UNIT = b"\x1f"  # stands in for a separator of several bytes, which Arrow cannot take
_QUOTED = rb'("(?:[^"]++|"")*+"?)'  # a cell, which may go on in the next block


def separator_hint(text: bytes, reading: Reading) -> tuple[str | None, bytes]:
    """The separator that --separator or Excel's `sep=` line names, and the text after such a line."""
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(reading.separator or "", reading.separator)
    if separator is not None and (not separator or re.search(r'["\r\n\0]', separator)):
        raise SettingsError(f"--separator cannot be {separator!r}. Give a character such as ';', or 'tab'.")
    if hint := re.match(rb'"?sep=([ -~\t])"?[^\w\r\n]*(\r\n?|\n)', text, re.IGNORECASE):
        return separator or hint[1].decode(), text[hint.end() :]
    return separator, text


def open_delimited(name: str, contents: Contents, reading: Reading) -> Log:
    return _open(name, whole_lines(name, contents.stream, reading.encoding), reading)


def open_id_lines(name: str, contents: Contents, role: str, name_in_log: str | None) -> Log:
    """One id a line, whatever marks it holds. With a header that names the ids' column, a table."""
    text = b"".join(whole_lines(name, contents.stream, None))
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.decode().strip())]
    names = re.split(r"[\t;|,]", lines[0])
    tiers = 2 if len(names) == 1 else None  # alone, a word such as "book" is as likely an id as a header
    if any(
        is_usual_name(cell, role, tiers) or simplified(cell) in ("id", simplified(name_in_log or "id"))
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
    first, delimiter = _one_byte(first, separator), _delimiter(separator)

    rows, ends = _sample(first, delimiter)
    if (header := find_header(name, rows, reading)) is None:
        raise empty_file(name)
    columns, data = header.columns, [row for row in rows[header.skipped :] if row]
    if data and all(len(row) == len(columns) + 1 and not row[-1] for row in data):
        columns = [*columns, ""]  # every row but the header ends in a separator
    rest = chain([first[ends[header.skipped] :]], blocks)
    first_row = header.skipped + 1 + hint

    def batches(wanted: list[int]) -> Batches:
        parser = BlockParser(delimiter, len(columns), wanted)
        tidied = whole_rows(name, rest, parser.last_row_end, partial(_one_byte, separator=separator))
        return parsed(name, first_row, tidied, parser.parse)

    return Log(name, columns, batches, typed=False, first_row=first_row, titles=header.titles)


def _delimiter(separator: str) -> bytes:
    return separator.encode() if len(separator.encode()) == 1 else _UNIT


def _one_byte(block: bytes, separator: str) -> bytes:
    """The block with just its delimiter between cells: no `::`, and no spaces that line columns up."""
    if separator == " " and re.search(rb"  | [\r\n]|[\r\n] |^ | $", block):
        return re.sub(rb"(?<![^ \r\n])%s|(?<![^\r\n]) +| +(?![^\r\n])|( ) +" % _QUOTED, rb"\1\2", block)
    if _delimiter(separator) == _UNIT:
        if b'"' not in block:
            return block.replace(separator.encode(), _UNIT)
        mark = re.escape(separator.encode())
        pattern = rb"(?:(?<=%s)|(?<![^%s\r\n]))%s|%s" % (mark, _UNIT, _QUOTED, mark)
        return re.sub(pattern, lambda match: match[1] or _UNIT, block)
    if separator in ",;" and b'"' in block and b" " in block and _has_spaced_quotes(block, separator):
        return re.sub(rb"(?<![^%s\r\n]) *%s" % (separator.encode(), _QUOTED), rb"\1", block)
    return block


def _has_spaced_quotes(block: bytes, separator: str) -> bool:
    """Whether `, "` occurs, other than at the end of a quoted cell."""
    data = np.frombuffer(block, np.uint8)
    at = np.flatnonzero((data[1:-2] == ord(" ")) & (data[2:-1] == ord('"')))
    return bool(
        ((data[at] == ord(separator)) & ~np.isin(data[at + 3], list(f"{separator}\r\n".encode()))).any()
    )


def _sample(block: bytes, delimiter: bytes) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offset of each."""
    end = len(block) if len(block) <= SAMPLE_BYTES else last_line_end(block, SAMPLE_BYTES) or None
    lines = block[:end].splitlines(keepends=True)
    reader = csv.reader((line.decode(errors="replace") for line in lines), delimiter=delimiter.decode())
    rows, ends, line_ends = [], [0], [0, *accumulate(map(len, lines))]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        ends.append(line_ends[reader.line_num])
    return rows, ends


def _sniff(block: bytes) -> str:
    """The separator that gives the most rows of one width. Spaces count only where nothing else fits."""
    sample = block[: last_line_end(block, SAMPLE_BYTES // 4) if len(block) > SAMPLE_BYTES else len(block)]

    def fit(separator: str) -> float:
        if separator.encode() not in sample:
            return 0
        rows, _ = _sample(_one_byte(sample, separator), _delimiter(separator))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0) / (4 if separator == " " else 1)

    return max(SEPARATORS, key=fit)
