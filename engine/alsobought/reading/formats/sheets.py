"""One quick pass over a workbook's XML, before fastexcel sees it.

fastexcel parses a whole sheet to give any of its rows. It also trusts the sizes that it finds, aborts the
process if they do not fit the memory, and checks no checksum. A workbook that this pass cannot vouch for,
which is any but an .xlsx, gets a `trial`.
"""

import io
import re
from functools import partial
from xml.etree.ElementTree import fromstring
from zipfile import BadZipFile, ZipFile

from alsobought.errors import InputError
from alsobought.reading.formats.text import whole_rows
from alsobought.reading.roles import simplified

XML_BYTES = 1 << 18  # at a time; the first such piece of a sheet shows its header
MOST_COLUMNS = 1 << 14  # Excel's
EMPTY_CELLS = 1 << 25  # a GiB of them
NEAR_COLUMNS = 104  # up to CZ

_PLACE = rb"""([A-Za-z]*)(\d+)["'][^>]*+(?<!/)>(?!</)"""  # of a row, or of a cell that is not only formatted
_CELL = re.compile(rb""" r=["'](?=[A-Z])""" + _PLACE)
# Beyond column CZ or a million rows. Nearer cells are too many to look at.
_FAR = re.compile(rb""" r=["'](?!(?:[A-C]?[A-Z]|\d)\d{0,6}["'])""" + _PLACE)


def first_rows(name: str, workbook: bytes, wanted: str | None) -> bytes:
    """A copy of the workbook with only the top of each sheet. Only the `wanted` one, if any, may be read."""
    short, is_safe = _shortened(name, workbook, wanted) if workbook.startswith(b"PK") else (workbook, False)
    if not is_safe:
        from alsobought.reading.formats.trial import require_fit

        require_fit(name, workbook, wanted)
    return short


def _shortened(name: str, workbook: bytes, wanted: str | None) -> tuple[bytes, bool]:
    """The copy, and whether the pass shows that its sheets fit in memory."""
    with ZipFile(io.BytesIO(workbook)) as whole, ZipFile(copy := io.BytesIO(), "w") as short:
        is_safe = "xl/workbook.xml" in whole.namelist()
        for member in whole.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]*\.xml", member):
                content, fits = _top_of_sheet(name, whole, member, wanted)
            else:
                content = whole.read(member)
                fits = b"sheetData" not in content
            is_safe &= fits
            texts = re.search(rb'uniqueCount="(\d+)', content[:1000])
            if texts and int(texts[1]) > EMPTY_CELLS + len(content):
                raise BadZipFile(f"{member} counts more texts than it holds")
            short.writestr(member, content)
    return copy.getvalue(), is_safe


def _top_of_sheet(name: str, archive: ZipFile, member: str, wanted: str | None) -> tuple[bytes, bool]:
    """The sheet's first rows, and whether it fits even with stray cells in the columns that are not seen."""
    top, xml, column, row = b"", b"", b"Z", 1
    with archive.open(member) as stream:
        for xml in whole_rows(name, iter(partial(stream.read, XML_BYTES), b""), _last_row_end):
            top += b"" if top.endswith(b"row>") else xml
            last_value = max(xml.rfind(b"v>"), xml.rfind(b"is>"))
            last_cell = _CELL.findall(xml, xml.rfind(b" r=", 0, last_value + 1))
            places = {*_FAR.findall(xml), *last_cell}
            column = max([column, *(letters.upper() for letters, _ in places)], key=_width)
            row = max([row, *(int(digits) for _, digits in places)])
    if b"worksheet>" not in xml:
        raise BadZipFile(f"{member} has no end")

    size, width = archive.getinfo(member).file_size, _width(column)
    if width > MOST_COLUMNS or width * row > EMPTY_CELLS + size:  # fastexcel holds the whole rectangle
        sheet = _sheet_in(archive, member)
        if wanted is None or simplified(wanted) == simplified(sheet):
            raise InputError(
                f"{name}, sheet {sheet}, has stray cells as far out as column {column.decode()} and row "
                f"{row:,}, which would exhaust memory. Delete the rows and columns beyond the data, save the "
                "sheet as CSV, or give another --sheet."
            )
    fits = max(width, NEAR_COLUMNS) * row <= EMPTY_CELLS + size
    return top if len(top) == size else top + b"</sheetData></worksheet>", fits


def _sheet_in(archive: ZipFile, member: str) -> str:
    """The name on the tab."""
    links, book = (
        fromstring(archive.read(f"xl/{each}")) for each in ("_rels/workbook.xml.rels", "workbook.xml")
    )
    ids = {link.get("Id") for link in links if link.get("Target", "").endswith(member.removeprefix("xl/"))}
    tabs = (tab.attrib for tab in book.iterfind(".//{*}sheet"))
    return next(
        (tab["name"] for tab in tabs for key in tab if key.endswith("}id") and tab[key] in ids), member
    )


def _width(column: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(column)))


def _last_row_end(xml: bytes) -> int:
    """Or else the last tag's start: a million hidden rows have no end tags."""
    return xml.rfind(b"row>") + len(b"row>") if b"row>" in xml else max(xml.rfind(b"<"), 0)
