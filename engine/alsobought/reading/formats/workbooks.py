"""Spreadsheets. A column that mixes numbers and text comes as text."""

import io
import logging
import re
from functools import partial
from typing import Any
from zipfile import ZipFile

import pyarrow as pa

from alsobought.errors import InputError, import_extra
from alsobought.options.reading import Reading
from alsobought.reading.formats.headers import SAMPLE_ROWS, Header, find_header
from alsobought.reading.formats.text import whole_rows
from alsobought.reading.log import Batches, Log, in_batches
from alsobought.reading.roles import simplified
from alsobought.reading.sources.files import Contents, empty_file

logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it remarks on every empty column

XML_BYTES = 1 << 18  # at a time; the first such piece of a sheet shows its header
EMPTY_CELLS = 1 << 25  # a GiB of them

_CELL = rb'([A-Za-z]+)(\d+)"[^>]*+(?<!/)>'  # with a value, which a cell that is only formatted lacks
_FAR_CELL = re.compile(rb'c r="(?![A-Z]\d{1,6}")' + _CELL)


def open_workbook(name: str, contents: Contents, reading: Reading) -> Log:
    read_excel, packed = import_extra("fastexcel", "xlsx").read_excel, contents.stream.read()
    tops = read_excel(_first_rows(name, packed) if packed.startswith(b"PK") else packed)
    sheets = tops.sheet_names
    if reading.sheet is not None:
        sheets = [sheet for sheet in sheets if simplified(sheet) == simplified(reading.sheet)]
        if not sheets:
            raise InputError(
                f"{name} has no sheet {reading.sheet!r}. Its sheets are: {_listed(tops.sheet_names)}."
            )
    places = {sheet: f"{name}, sheet {sheet}" if len(tops.sheet_names) > 1 else name for sheet in sheets}
    headers = {sheet: header for sheet in sheets if (header := _header(places[sheet], tops, sheet, reading))}
    if not headers:
        raise empty_file(name)
    logs = [sheet for sheet, header in headers.items() if header.names_a_log] or list(headers)
    if len(logs) > 1:
        raise InputError(
            f"{name} has several sheets that could be the log: {_listed(logs)}. Give --sheet NAME."
        )
    sheet, header = logs[0], headers[logs[0]]

    def batches(wanted: list[int]) -> Batches:
        cells = read_excel(packed).load_sheet(
            sheet,
            header_row=None,
            skip_rows=header.skipped,
            use_columns=lambda column: column.absolute_index in wanted,
            schema_sample_rows=None,
        )
        positions = [column.absolute_index for column in cells.selected_columns]
        found = dict(zip(positions, cells.to_arrow().columns, strict=True))
        return in_batches([found.get(at, pa.nulls(cells.height)) for at in wanted])

    return Log(
        places[sheet],
        header.columns,
        batches,
        typed=False,
        first_row=header.skipped + 1,
        titles=header.titles,
    )


def _first_rows(name: str, packed: bytes) -> bytes:
    """A copy of the workbook with short sheets, since fastexcel parses a whole sheet to give any row.

    Reading the archive also checks its checksums, which fastexcel does not.
    """
    with ZipFile(io.BytesIO(packed)) as whole, ZipFile(copy := io.BytesIO(), "w") as short:
        for member in whole.namelist():
            is_sheet = re.fullmatch(r"xl/worksheets/[^/]*\.xml", member)
            short.writestr(member, _top_of_sheet(name, whole, member) if is_sheet else whole.read(member))
    return copy.getvalue()


def _top_of_sheet(name: str, archive: ZipFile, member: str) -> bytes:
    """fastexcel holds the rectangle around a sheet's cells, and aborts the process if that does not fit."""
    top, far, size = b"", set(), archive.getinfo(member).file_size
    with archive.open(member) as stream:
        pieces = iter(partial(stream.read, XML_BYTES), b"")
        for xml in whole_rows(name, pieces, lambda xml: xml.rfind(b"row>") + 4 if b"row>" in xml else 0):
            top = top or xml
            far.update(_FAR_CELL.findall(xml))
            last = max(xml.rfind(b'c r="', 0, max(xml.rfind(b"c>"), 0)), 0)
            far.update(re.findall(b'c r="' + _CELL, xml[last:]))
            if far:
                column = max((letters.upper() for letters, _ in far), key=lambda each: (len(each), each))
                far = {(column, max((digits for _, digits in far), key=int))}
    for column, row in far:
        width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(column[::-1]))
        if max(width, 26) * int(row) > EMPTY_CELLS + size:
            raise InputError(
                f"{name} has stray cells as far out as column {column.decode()} and row {int(row):,}, which "
                "would exhaust memory. Delete the rows and columns beyond the data, or save the sheet as CSV."
            )
    return top if len(top) == size else top + b"</sheetData></worksheet>"


def _header(place: str, book: Any, sheet: str, reading: Reading) -> Header | None:
    top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
    if not top.width or not top.height:
        return None
    margin = [[""] * top.height] * top.selected_columns[0].absolute_index  # so that column C is the third
    columns = margin + [[cell or "" for cell in column.to_pylist()] for column in top.to_arrow().columns]
    return find_header(place, list(zip(*columns, strict=True)), reading)


def _listed(sheets: list[str]) -> str:
    return ", ".join(map(repr, sheets))
