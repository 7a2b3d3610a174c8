"""One log in many forms gives one table, and no bytes give anything but purchases or a message."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import zipfile
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from alsobought import build, read
from alsobought.errors import AlsoboughtError, InputError
from tests.reading.logs import entries, saved, times

NAMES = {"007": "Café, large", "7": 'The "big" one', "NA": "two\nlines", "85123A": "a;b|c", "1e5": "£5 mug"}
HEADERS = [
    ["user", "item", "label", "quantity", "price", "time"],
    ["Customer ID", "StockCode", "Description", "Qty", "Price", "InvoiceDate"],
    ["CUSTOMER_ID", "product-id", "Product Name", "QUANTITY", "PRICE", "order_date"],
]
DATES = [
    datetime.isoformat,
    "{:%d.%m.%Y %H:%M}".format,
    "{:%m/%d/%Y %I:%M %p}".format,
    lambda moment: f"{moment + timedelta(hours=2):%Y-%m-%d %H:%M:%S} +0200",
    lambda moment: int(moment.replace(tzinfo=UTC).timestamp()),
    lambda moment: int(moment.replace(tzinfo=UTC).timestamp()) * 1000,
]


def make_log(chance):
    """Rows of customer, item, label, quantity, price and time. The first settles days and decimals."""
    rows = [[1, "7", NAMES["7"], 1, 2.5, datetime(2024, 3, 25)]]
    for item in chance.choices(list(NAMES), k=60):
        moment = datetime(2024, 1, 1) + timedelta(minutes=chance.randrange(200_000))
        customer, quantity = chance.choice([None, *range(1, 9)]), chance.choice([1, 1, 1, 12, 0, -1])
        rows.append([customer, item, NAMES[item], quantity, chance.randrange(1, 9999) / 4, moment])
    return rows


def as_delimited(header, rows, chance):
    separator, line_end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n"])
    date, mark, tail = chance.choice(DATES), chance.choice(".,"), chance.choice(["", ".0"])
    text = io.StringIO(newline="")
    text.write(chance.choice(["", "", f"sep={separator}{line_end}", f"Sales report{line_end * 2}"]))
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerow(header)
    for customer, item, label, quantity, price, moment in rows:
        writer.writerow(
            [
                customer and f"{customer}{tail}",
                item,
                label,
                quantity,
                str(price).replace(".", mark),
                date(moment),
            ]
        )
        text.write(line_end * (chance.random() < 0.03))
    return text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def as_json_lines(header, rows, chance):
    date, escaped = chance.choice(DATES), chance.random() < 0.5
    records = (dict(zip(header, [*row[:-1], date(row[-1])], strict=True)) for row in rows)
    return "\n".join(json.dumps(record, ensure_ascii=escaped) for record in records).encode()


def by_pandas(method, **options):
    def write(header, rows, chance):
        getattr(pd.DataFrame(rows, columns=header), method)(buffer := io.BytesIO(), **options)
        return buffer.getvalue()

    return write


def as_arrow_stream(header, rows, chance):
    table = pa.table(pd.DataFrame(rows, columns=header))
    with pa.ipc.new_stream(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, max_chunksize=chance.randrange(1, 50))
    return buffer.getvalue()


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("log"), content)
    return buffer.getvalue()


FORMS = {
    "csv": as_delimited,
    "jsonl": as_json_lines,
    "xlsx": by_pandas("to_excel", index=False, engine="openpyxl"),
    "parquet": by_pandas("to_parquet", row_group_size=25),
    "arrow": by_pandas("to_feather"),
    "arrows": as_arrow_stream,
}
PACKINGS = {
    "": bytes,
    ".gz": lambda content: gzip.compress(content, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    ".zip": zipped,
}


@pytest.mark.parametrize("seed", range(12))
def test_one_log_in_many_forms_gives_one_table(tmp_path, seed):
    chance = random.Random(seed)
    rows = make_log(chance)
    weights, moments = {}, {}
    for customer, item, _, quantity, price, moment in rows:
        if customer and quantity > 0:
            weights[customer, item] = weights.get((customer, item), 0) + price
            moments[customer, item] = sorted({*moments.get((customer, item), []), moment})

    tables = []
    for form in [*FORMS, *["csv"] * 10]:
        content = FORMS[form](chance.choice(HEADERS), chance.sample(rows, len(rows)), chance)
        packing = "" if form == "xlsx" else chance.choice(["", "", *PACKINGS])
        path = saved(tmp_path, PACKINGS[packing](content), f"log.{form}{packing}")
        purchases = read(path, weight="price", keep_times=True)
        assert (entries(purchases), times(purchases)) == (weights, moments)
        assert purchases.labels.to_pylist() == [NAMES[item] for item in purchases.items]
        tables.append(build(purchases, backend="scipy").to_arrow())
    assert len(tables[0])
    assert all(table.equals(tables[0]) for table in tables)


def mangled(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 10])):
        at = chance.randrange(len(content) + 1)
        junk = chance.choice(
            [chance.randbytes(1), chance.randbytes(9), b"", b'"', b"\n", b",", b"\0", b"9" * 30]
        )
        content[at : at + chance.choice([len(junk), len(junk), 0, 1, 40, len(content)])] = junk
    return bytes(content)


def as_matrix(header, rows, chance):
    sparse.save_npz(buffer := io.BytesIO(), sparse.eye_array(9, format="csr"), compressed=False)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "form", [*FORMS, "baskets", "npz", *(f"csv{packing}" for packing in PACKINGS if packing)]
)
def test_mangled_bytes_give_purchases_or_a_message_with_the_file_s_name(tmp_path, form):
    chance, (kind, dot, packing) = random.Random(form), form.partition(".")
    write = {**FORMS, "baskets": as_delimited, "npz": as_matrix}[kind]
    options = {"baskets": {"format": "baskets"}, "npz": {}}.get(kind, {"weight": "price", "keep_times": True})
    messages = []
    for _ in range(6):
        content = PACKINGS[dot + packing](write(HEADERS[0], make_log(chance), chance))
        for _ in range(10):
            try:
                read(saved(tmp_path, mangled(content, chance), f"log.{form}"), **options)
            except AlsoboughtError as error:
                messages.append(str(error))
    assert messages
    assert [message for message in messages if f"log.{form}" not in message or "\n" in message] == []


@pytest.mark.parametrize(
    "form", ["parquet", "xlsx", "arrow", "arrows", *(f"csv{packing}" for packing in PACKINGS if packing)]
)
def test_a_file_that_was_cut_short_is_refused(tmp_path, form):
    chance, (kind, dot, packing) = random.Random(0), form.partition(".")
    content = PACKINGS[dot + packing](FORMS[kind](HEADERS[0], make_log(chance), chance))
    with pytest.raises(InputError, match=f"log.{form} is damaged, cut short"):
        read(saved(tmp_path, content[:-21], f"log.{form}"))
