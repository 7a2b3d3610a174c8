"""The smallest workbooks of each kind, from sheets of `{(row, column): text}` that count from 0."""

import struct
import zipfile

import openpyxl


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def xlsx(path, cells):
    book = openpyxl.Workbook()
    for (row, column), text in cells.items():
        book.active.cell(row + 1, column + 1, text)
    book.save(path)


def ods(path, cells):
    def gap(kind, repeated, count, content=""):
        tag = f'<table:table-{kind} table:number-{repeated}-repeated="{count}">{content}</table:table-{kind}>'
        return tag * bool(count)

    xml, next_row = "", 0
    for row in sorted({row for row, _ in cells}):
        xml += gap("row", "rows", row - next_row, "<table:table-cell/>") + "<table:table-row>"
        next_row, next_column = row + 1, 0
        for column in sorted(column for each, column in cells if each == row):
            xml += gap("cell", "columns", column - next_column)
            xml += f'<table:table-cell office:value-type="string"><text:p>{cells[row, column]}</text:p>'
            xml += "</table:table-cell>"
            next_column = column + 1
        xml += "</table:table-row>"
    body = f'<office:spreadsheet><table:table table:name="Orders">{xml}</table:table></office:spreadsheet>'
    body = f"<office:body>{body}</office:body>"
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content>{body}</office:document-content>",
    }
    zipped(path, members)


def xlsb(path, cells):
    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = record(0x81) + record(0x94, bytes(16)) + record(0x91)
    for (row, column), text in sorted(cells.items()):
        sheet += record(0, struct.pack("<I21x", row)) + record(6, struct.pack("<I4x", column) + wide(text))
    tab = record(0x9C, struct.pack("<II", 0, 1) + wide("rId1") + wide("Orders"))
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    members = {
        "_rels/.rels": link.format(kinds, "officeDocument", "xl/workbook.bin"),
        "xl/workbook.bin": record(0x83) + record(0x8F) + tab + record(0x90) + record(0x9D) + record(0x84),
        "xl/_rels/workbook.bin.rels": link.format(kinds, "worksheet", "worksheets/sheet1.bin"),
        "xl/worksheets/sheet1.bin": sheet + record(0x92) + record(0x82),
    }
    zipped(path, members)


def xls(path, cells):
    """BIFF8 records in a compound file with one stream."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    def book(sheet_at):
        return start(5) + record(0x85, struct.pack("<I2xBx", sheet_at, 6) + b"Orders") + record(0xA)

    def entry(name, kind, child, first, size):
        name = (name + "\0").encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", name, len(name), kind, 1, -1, -1, child, first, size)

    labels = b"".join(
        record(0x204, struct.pack("<HH2xHx", *place, len(text)) + text.encode())
        for place, text in sorted(cells.items())
    )
    stream = (book(len(book(0))) + start(0x10) + labels + record(0xA)).ljust(4096, b"\0")
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10i", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    chains = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, len(stream))
    path.write_bytes(
        header.ljust(512, b"\xff") + chains.ljust(512, b"\xff") + directory.ljust(512, b"\0") + stream
    )
