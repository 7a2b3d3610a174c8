"""Spreadsheets. A column that mixes numbers and text comes as text."""

import logging
from typing import Any

import pyarrow as pa
from fastexcel import read_excel

from alsobought.errors import InputError
from alsobought.options.reading import Reading
from alsobought.reading.formats.headers import SAMPLE_ROWS, Header, find_header
from alsobought.reading.formats.sheets import first_rows
from alsobought.reading.log import Batches, Log, in_batches
from alsobought.reading.roles import simplified
from alsobought.reading.sources.files import Contents, empty_file

logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it remarks on every empty column


def open_workbook(name: str, contents: Contents, reading: Reading) -> Log:
    packed = contents.stream.read()
    tops = read_excel(first_rows(name, packed, reading.sheet))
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


def _header(place: str, book: Any, sheet: str, reading: Reading) -> Header | None:
    top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
    if not top.width or not top.height:
        return None
    margin = [[""] * top.height] * top.selected_columns[0].absolute_index  # so that column C is the third
    columns = margin + [[cell or "" for cell in column.to_pylist()] for column in top.to_arrow().columns]
    return find_header(place, list(zip(*columns, strict=True)), reading)


def _listed(sheets: list[str]) -> str:
    return ", ".join(map(repr, sheets))
