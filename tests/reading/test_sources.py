"""Folders, globs, workbooks and tables in memory."""

import subprocess
import sys
import threading
import zipfile
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from alsobought import read
from alsobought.errors import InputError
from alsobought.reading.columns import gathering
from alsobought.reading.columns.numbering import IdColumn
from alsobought.reading.formats import sheets, text
from tests.reading.logs import pairs, saved, times

LOG = {"user": [1, 1, 2], "item": ["A", "B", "A"]}
PAIRS = [(1, "A"), (1, "B"), (2, "A")]


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda log: pd.DataFrame(log).set_index("user"),
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        pa.record_batch,
        lambda log: pa.table(log).to_reader(max_chunksize=1),
        lambda log: ds.dataset(pa.table(log)),
        lambda log: ds.dataset(pa.table(log)).scanner(),
    ],
)
def test_tables_in_memory_are_read(make):
    assert pairs(make(LOG)) == PAIRS


def test_a_frame_is_left_as_it_was():
    frame = pd.DataFrame({"user": [2, 1, 1], "item": [9, 3, 3], "w": [3.0, 2.0, 1.0]})
    before = frame.copy(deep=True)
    read(frame, weight="w")
    pd.testing.assert_frame_equal(frame, before)


@pytest.fixture
def folder(tmp_path):
    pq.write_table(pa.table(LOG)[:2], saved(tmp_path, "", "logs/a.parquet"))
    saved(tmp_path, "Item;User\nA;2\n", "logs/more/b.csv")
    for junk in ("_SUCCESS", "_temporary/0/c.csv", ".a.parquet.crc", "README.md"):
        saved(tmp_path, "user,item\n9,Z\n", f"logs/{junk}")
    return tmp_path / "logs"


def test_folders_globs_lists_and_file_uris_give_the_same_log(folder):
    files = [folder / "a.parquet", folder / "more" / "b.csv"]
    for source in (folder, folder / "*", folder / "**" / "[ab].*", files, [folder, *files], folder.as_uri()):
        purchases = read(source)
        assert (pairs(purchases), purchases.summary.rows_read) == (PAIRS, 3)
    assert read(files).files == tuple(files)


def test_a_row_is_named_in_its_own_file(tmp_path):
    paths = [saved(tmp_path, f"user,item,w\n1,A,1\n1,B,{w}\n", f"{w}.csv") for w in ("1", "x")]
    with pytest.raises(InputError, match=r"x\.csv, row 3"):
        read(paths, weight="w")


def test_files_whose_rows_would_follow_different_rules_are_refused(tmp_path):
    paths = [saved(tmp_path, "user,item\n1,A\n"), saved(tmp_path, "user,item,qty\n1,A,-1\n", "b.csv")]
    with pytest.raises(InputError, match="--quantity none"):
        read(paths)


@pytest.mark.parametrize(
    ("names", "items"),
    [(["01001", "2A001"], ["01001", "2A001"]), (["7", "a%2Fb"], ["7", "a/b"]), (["7", "12"], [7, 12])],
)
def test_ids_in_folder_names_come_back_as_written(tmp_path, names, items):
    for name in [*names, "__HIVE_DEFAULT_PARTITION__"]:
        pq.write_table(pa.table({"user": [1]}), saved(tmp_path, "", f"item={name}/part-0.parquet"))
    assert pairs(tmp_path) == [(1, item) for item in items]


@pytest.mark.parametrize(
    ("marker", "lake"),
    [("_delta_log/0.json", "Delta Lake"), (".hoodie/x", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_lake_table_is_refused_by_name(folder, marker, lake):
    saved(folder, "{}", marker)
    for source in (folder, folder / "*.parquet", folder.parent):
        with pytest.raises(InputError, match=f"{lake} table.*Arrow dataset"):
            read(source)


def test_what_is_not_there_is_named(tmp_path):
    for source in (
        tmp_path / "none.csv",
        tmp_path / "*.csv",
        tmp_path,
        saved(tmp_path, "", ".empty"),
        "",
        [],
    ):
        with pytest.raises(InputError, match=r"no file|holds no log|is empty|nothing to read"):
            read(source)


def workbook(path, **contents):
    book = openpyxl.Workbook()
    for name, rows in contents.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_s_log_is_found_under_a_title_and_may_mix_numbers_and_text(tmp_path):
    orders = [
        [],
        [None, "Orders"],
        [None, "CustomerID", "Note", "StockCode", "Date", "Time"],
        [None, 17850, None, 71053, date(2024, 3, 25), time(9, 58)],
        [None, 17850, None, "85123A", "26.03.2024", time(10)],
    ]
    path = workbook(tmp_path / "shop.xlsx", Returns=[["Order ID", "Returned"], [1, "yes"]], Orders=orders)
    assert times(read(path, keep_times=True)) == {
        (17850, "71053"): [datetime(2024, 3, 25, 9, 58)],
        (17850, "85123A"): [datetime(2024, 3, 26, 10)],
    }
    with pytest.raises(InputError, match="sheet Orders, row 5: '85123A'"):
        read(path, weight="StockCode")
    assert read({"user": [1], "item": [71053]}, catalogue=path).attribute("CustomerID").to_pylist() == [
        "17850"
    ]


def test_two_sheets_of_purchases_get_a_question(tmp_path):
    path = workbook(tmp_path / "shop.xlsx", May=[["user", "item"], [1, 2]], June=[["user", "item"], [3, 4]])
    with pytest.raises(InputError, match=r"'May', 'June'. Give --sheet"):
        read(path)
    assert pairs(path, sheet="june") == [(3, 4)]


def test_a_long_sheet_is_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "XML_BYTES", 500)
    path = workbook(tmp_path / "shop.xlsx", Orders=[["user", "item"], *([1, item] for item in range(300))])
    assert pairs(path) == [(1, item) for item in range(300)]


@pytest.mark.parametrize("cells", [["XFD1048576"], ["XFD1", "A900000"]])
def test_a_stray_cell_far_out_is_refused_and_one_that_is_only_formatted_is_harmless(tmp_path, cells):
    book = openpyxl.Workbook()
    book.active.append(["user", "item"])
    book.active.append([1, 2])
    for cell in cells:
        book.active[cell].number_format = "0.00"
    book.save(path := tmp_path / "shop.xlsx")
    assert pairs(path) == [(1, 2)]
    for cell in cells:
        book.active[cell] = "x"
    book.save(path)
    with pytest.raises(InputError, match="sheet Sheet, has stray cells as far out as column XFD"):
        read(path)
    book.create_sheet("Orders", 0).append(["user", "item"])
    book["Orders"].append([3, 4])
    book.save(path)
    assert pairs(path, sheet="orders") == [(3, 4)]
    with pytest.raises(InputError, match="stray cells"):
        read(path, sheet="sheet")


def edited_workbook(folder, edit):
    with zipfile.ZipFile(workbook(folder / "a.xlsx", Orders=[["user", "item"], [1, 2]])) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path := folder / "b.xlsx", "w") as archive:
        for name, xml in members.items():
            archive.writestr(name, edit(xml))
    return path


@pytest.mark.parametrize(
    "rows",
    [
        "".join(f'<row r="{row}" hidden="1"/>' for row in range(3, 999)),
        '<row r="1048576"><c r="AH1048576" s="0" t="n"></c></row>',
    ],
    ids=["hidden", "empty"],
)
def test_rows_without_values_are_harmless(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(sheets, "XML_BYTES", 500)
    monkeypatch.setattr(text, "LONGEST_ROW", 2000)
    path = edited_workbook(tmp_path, lambda xml: xml.replace(b"</sheetData>", f"{rows}</sheetData>".encode()))
    assert pairs(path) == [(1, 2)]


@pytest.mark.parametrize(
    ("sound", "mangled"),
    [(b'r="B2"', b'r="B4000000000"'), (b'r="B2"', b'r="ZZZZ2"'), (b"</row></sheetData>", None)],
)
def test_a_mangled_sheet_with_sound_checksums_is_refused(tmp_path, sound, mangled):
    path = edited_workbook(
        tmp_path, lambda xml: xml.replace(sound, mangled) if mangled else xml.partition(sound)[0]
    )
    with pytest.raises(InputError, match=r"stray cells|is damaged"):
        read(path)


@pytest.mark.parametrize("header", [[], [["sku"]], [["Ref"]]])
def test_a_sheet_of_ids_loses_none_as_its_header(tmp_path, header):
    path = workbook(tmp_path / "out.xlsx", Ids=[*header, ["A"], ["B"]])
    assert pairs({"user": [1, 1, 1], "Ref": ["A", "B", "C"]}, item="Ref", exclude_items=path) == [(1, "C")]


def test_reading_keeps_to_a_limit_of_threads(monkeypatch):
    monkeypatch.setattr(gathering, "allowed_threads", lambda: 8)
    before, seen, add = pa.cpu_count(), set(), IdColumn.add

    def noting(*arguments):
        seen.add((threading.get_ident(), pa.cpu_count()))
        add(*arguments)

    monkeypatch.setattr(IdColumn, "add", noting)
    assert pairs(pa.table(LOG).to_reader(max_chunksize=1), threads=1) == PAIRS
    assert ([arrow for _, arrow in seen], pa.cpu_count()) == ([1], before)


def test_plain_files_are_read_without_the_heavy_libraries(folder):
    saved(folder, "user,item,qty,label,date\n1,A,2,Apple,2024-01-01\n", "_dated.csv")
    script = (
        f"import sys, alsobought; alsobought.read({str(folder)!r});"
        f"alsobought.read({str(folder / '_dated.csv')!r}, weight='qty', since='2020-01-01').fingerprint;"
        "print(*{'pandas', 'numba', 'scipy', 'charset_normalizer', 'dateutil'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
