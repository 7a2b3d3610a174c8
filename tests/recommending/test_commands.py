import csv
import json
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import alsobought
from tests.recommending.shops import lists_of

MARKUP = "customer,item,label\n1,A,[red]x\n1,=1+1,<b>x</b>\x1b[2J\n@2,A,[red]x\n"


@pytest.fixture
def orders(log, tmp_path):
    pyarrow.csv.write_csv(log, tmp_path / "orders.csv")


@pytest.mark.usefixtures("orders")
def test_every_form_of_output_holds_the_lists_that_python_gives(command, log):
    expected = alsobought.recommend(log, n=3)
    assert expected.column_names == ["user", "rank", "item", "score", "reason", "because"]
    for name in "lists.parquet", "lists.csv", "lists.jsonl":
        assert command(f"recommend orders.csv -n 3 -o {name}").out == f"Wrote {name}: 900 rows.\n"
    assert pq.read_table("lists.parquet").equals(expected)
    assert lists_of(pyarrow.csv.read_csv("lists.csv")) == lists_of(expected)
    lines = map(json.loads, Path("lists.jsonl").read_text().splitlines())
    assert {line["user"]: [each["item"] for each in line["items"]] for line in lines} == lists_of(expected)

    shown = json.loads(command("recommend orders.csv -n 3 --for 7 --json").out)
    command("recommend orders.csv -n 3 --for 7 -o one.csv")
    assert (
        [row["item"] for row in shown]
        == lists_of(pyarrow.csv.read_csv("one.csv"))[7]
        == lists_of(expected)[7]
    )
    for asked, user in {"--for 7": 7, "--for nobody": "nobody", "--cart 0": None}.items():
        command(f"recommend orders.csv -n 1 {asked} -o one.parquet")
        assert pq.read_table("one.parquet")["user"].to_pylist() == [user]


@pytest.mark.usefixtures("orders")
def test_the_commands_lead_from_a_log_to_a_report(command):
    assert "Wrote recipe.json" in command("tune orders.csv --cutoff 2024-10-01 -o recipe.json").out
    ran = command("evaluate orders.csv --cutoff 2024-10-01 --recipe recipe.json -k 5 -o scores.json")
    for words in (
        "bestsellers ",
        "buy-again",
        "bestsellers-new",
        "item-to-item-new",
        "in precision (95%",
    ):
        assert words in ran.out
    assert "Note" not in ran.out
    assert ran.err.count("distinct pairs") == 1
    command("build orders.csv -k 5 -o table.parquet")
    assert "0 (kind0 no0)" in command("recommend --cart 0 --table table.parquet").out
    assert command("report table.parquet --evaluation scores.json -o report.html").status == 0
    assert "item-to-item-new" in Path("report.html").read_text()


def test_text_stays_text_in_the_terminal_and_in_csv(command):
    Path("orders.csv").write_text(MARKUP)
    out = command("recommend orders.csv --for @2 --min-support 1").out
    assert r"=1+1 (<b>x</b>\x1b[2J)" in out
    assert "A ([red]x)" in out
    command("recommend orders.csv -o lists.csv")
    (row,) = csv.DictReader(Path("lists.csv").read_text().splitlines())
    assert (row["user"], row["item"]) == ("'@2", "'=1+1")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend orders.csv", "Give -o FILE"),
        ("recommend --cart A", "either a purchase log, or --table"),
        ("recommend --table table.parquet --for 1", "either a purchase log, or --table"),
        ("recommend orders.csv --for 1 --cart A", "Leave one out"),
        ("recommend orders.csv -o orders.csv", "it is also an input"),
        ("recommend --table table.parquet --cart A -o table.parquet", "it is also an input"),
        ("recommend --table table.parquet --cart A --until 2024-01-01", "--until has no meaning"),
        ("recommend orders.csv -o lists.xlsx", "ends in .parquet, .csv or .jsonl"),
        ("recommend orders.csv --for 1 -o old.csv", "nothing to recommend"),
        ("recommend orders.csv --for 1 --recipe absent.json", "absent.json cannot be read"),
        ("tune orders.csv -o orders.csv", "ends in .json"),
        ("report table.parquet -o table.parquet", "ends in .html"),
        ("report table.parquet -o r.html --evaluation orders.csv", "is not an evaluation"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(command, line, message):
    Path("orders.csv").write_text(MARKUP)
    command("recommend orders.csv -o old.csv")
    command("build orders.csv -o table.parquet --min-support 1")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = command(line)
    assert (ran.status, ran.out) == (1, "")
    assert message in ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
