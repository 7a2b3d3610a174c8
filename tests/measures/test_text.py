import math

import pyarrow as pa
import pytest

import alsobought
from alsobought.errors import InputError, SettingsError
from tests.measures.shops import baskets, command, listed

CATALOGUE = pa.table(
    {
        "sku": ["A", "B", "new", "D", "E"],
        "name": ["Red mug, RED", "blue mug", "Red café-cup", "CAFE\u0301", None],
        "aisle": ["x", "x", "y", "y", "y"],
    }
)
COMMON, RARE = 1 + math.log(6 / 3), 1 + math.log(6 / 2)  # of a word in two texts of five, and in one
NEW = {
    "A": 2 * COMMON**2 / math.hypot(2 * COMMON, COMMON) / math.hypot(COMMON, COMMON, RARE),
    "D": COMMON / math.hypot(COMMON, COMMON, RARE),
}


def test_an_item_with_no_sales_gets_the_tfidf_cosine_of_its_words(install):
    table = alsobought.build(baskets("1: A B; 2: A B"), catalogue=CATALOGUE, text="name", backend=install)
    assert listed(table, "new") == pytest.approx(NEW)
    assert table.similar("new")[0][4:] == (1, "Red café-cup", "CAFE\u0301")
    assert table.similar("E") == []


def test_a_catalogue_needs_no_log_beside_it_and_takes_filters():
    assert listed(alsobought.build(CATALOGUE, text="name", backend="scipy"), "new") == pytest.approx(NEW)
    assert list(
        listed(alsobought.build(CATALOGUE, text="name", different="aisle", backend="scipy"), "new")
    ) == ["A"]


@pytest.mark.parametrize("column", ["description", "notes"])
def test_a_logs_own_column_gives_each_items_most_frequent_text(column):
    log = pa.table(
        {"user": list("12345"), "item": list("AAABC"), column: ["tea pot", "?", "tea pot", "tea", "?"]}
    )
    assert list(listed(alsobought.build(log, text=column, backend="scipy"), "A")) == ["B"]


def test_the_command_builds_verifies_and_explains_a_table_of_words(tmp_path, capsys):
    catalogue, table = tmp_path / "catalogue.csv", tmp_path / "table.parquet"
    catalogue.write_text("id,title\n1,green tea\n2,green beans\n3,black tea\n")
    assert "4 words, 3 items" in command(capsys, "build", catalogue, "--text", "title", "-o", table).err
    assert list(listed(alsobought.load(table), 1)) == [2, 3]
    command(capsys, "verify", table, catalogue)
    assert "1  Words of both" in command(capsys, "explain", catalogue, 1, 3, "--text", "title").out


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"text": "nmae"}, InputError, "no column 'nmae' for --text. Did you mean 'name'"),
        ({"text": "name", "item": "code"}, InputError, "no column 'code' for --item"),
        ({"text": "name", "weight": "aisle"}, SettingsError, "--weight has no meaning with --text"),
        ({"text": "name", "since": "2020-01-01"}, SettingsError, "--since has no meaning"),
        ({"text": "marks"}, InputError, "'marks' holds no words"),
    ],
)
def test_what_cannot_give_words_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        alsobought.build(CATALOGUE.append_column("marks", pa.array(["--"] * 5)), backend="scipy", **options)


def test_a_stream_is_refused_as_it_cannot_be_read_twice():
    with pytest.raises(InputError, match="standard input is a stream"):
        alsobought.build("-", text="name", backend="scipy")
