"""Real files, with counts that were made by other means."""

import openpyxl
import pandas as pd
import pytest

from alsobought import build, read


@pytest.mark.parametrize(
    ("file", "options", "counts"),
    [
        ("files/BreadBasket_DMS.csv", {}, (21_293, 9_531, 95, 19_640)),
        ("files/superstore_semicolon.csv", {}, (9_994, 793, 1_862, 9_944)),
        ("files/superstore.xlsx", {}, (9_994, 793, 1_862, 9_944)),
        ("files/movietweetings_10k_ratings.dat", {"user": 1, "item": 2}, (10_000, 3_794, 3_096, 10_000)),
        ("files/BX-Book-Ratings-excerpt.csv", {"user": 1, "item": 2}, (39_268, 4_287, 29_248, 39_268)),
        ("files/groceries.csv", {"format": "baskets"}, (43_367, 9_835, 169, 43_367)),
        ("retail.dat", {"format": "baskets"}, (908_576, 88_162, 16_470, 908_576)),
        ("online_retail.parquet", {"until": "2011-11-01"}, (541_909, 3_974, 3_613, 221_390)),
    ],
)
def test_files_as_people_saved_them_give_their_counts(shared_data, file, options, counts):
    summary = read(shared_data / file, **options).summary
    assert (summary.rows_read, summary.customers, summary.items, summary.pairs) == counts


def as_workbook(log, path):
    """As in the UCI file, a stock code of digits alone is a number."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list(log.columns))
    log = log.assign(StockCode=[int(code) if code.isdecimal() else code for code in log.StockCode])
    for row in log.astype(object).where(log.notna(), None).to_numpy().tolist():
        sheet.append(row)
    book.save(path)


WRITERS = {
    "xlsx": as_workbook,
    "csv": lambda log, path: log.to_csv(
        path, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M", index=False
    ),
    "jsonl": lambda log, path: log.to_json(path, orient="records", lines=True, date_format="iso"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_online_retail_gives_one_table_in_any_form(shared_data, tmp_path, form):
    """Every 25th invoice line, as writing the whole workbook takes a minute."""
    log = pd.read_parquet(shared_data / "online_retail.parquet")[::25]
    log.to_parquet(tmp_path / "log.parquet")
    WRITERS[form](log, tmp_path / f"log.{form}")
    options = {"until": "2011-11-01", "weight": "UnitPrice", "backend": "scipy"}
    expected, table = (
        build(tmp_path / f"log.{suffix}", **options).to_arrow() for suffix in ("parquet", form)
    )
    assert len(expected) > 1000
    assert table.equals(expected)
