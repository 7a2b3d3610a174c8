import json
import re
from dataclasses import fields

import pytest

import alsobought
from alsobought.command import terminal
from alsobought.options.reading import Reading
from alsobought.options.running import Running
from alsobought.options.settings import Settings
from tests.table.shops import table_of


def test_every_option_is_a_flag_of_build(command):
    offered = set(re.findall(r"--[-\w]+", command("build --help").out))
    options = [option.name for group in (Reading, Settings, Running) for option in fields(group)]
    assert offered >= {"--" + name.replace("_", "-") for name in options}


def test_build_puts_its_result_on_stdout_and_its_summary_on_stderr(command, orders):
    ran = command("build orders.csv -o table.parquet")
    assert ran.status == 0
    assert re.fullmatch(r"Wrote table.parquet: 2 rows for 2 items, in [\d.]+ s.\n", ran.out)
    assert "--min-support 1 keeps them" in ran.err
    assert re.search(r"Back end: (numba|cuda) .* since", ran.err)


def test_flags_give_what_keywords_give(command, orders):
    ran = command("build orders.csv -o t.parquet -k 1 --min-support 1 --alpha 0.3 --backend scipy --json")
    assert json.loads(ran.out).items() >= {"output": "t.parquet", "rows": 3, "backend": "scipy"}.items()
    expected = alsobought.build(orders, k=1, min_support=1, alpha=0.3, backend="scipy")
    assert alsobought.load("t.parquet").to_arrow() == expected.to_arrow()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("build absent.csv -o t.parquet", "absent.csv"),
        ("build orders.csv -o orders.csv", "also an input"),
        ("build orders.csv -o t.parquet -k 0", "whole number from 1"),
        ("build orders.csv -o t.parquet --threads 0", "whole number from 1"),
        ("build orders.csv -o t.parquet --backend gpu", "auto, cuda, numba, scipy"),
        ("similar orders.csv A", "not a table"),
        ("demo --backend scipy --save-log orders.csv", "exists"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(command, orders, line, message):
    before = orders.read_bytes()
    ran = command(line)
    assert (ran.status, ran.out, ran.err.count("Error: ")) == (1, "", 1)
    assert message in ran.err.split("Error: ")[1]
    assert (list(orders.parent.iterdir()), orders.read_bytes()) == ([orders], before)


def test_similar_shows_each_list_under_its_item_and_says_where_there_is_none(command, orders):
    command("build orders.csv -o t.parquet --min-support 1 --backend scipy")
    ran = command("similar t.parquet C D A -n 1")
    assert ran.status == 0
    first, second, third = ran.out.split("\n\n")
    assert first.splitlines() == [
        "Related to C (Jam)",
        "rank  neighbour     score  support  name",
        "   1  B          0.707107        1  Milk",
    ]
    assert second.startswith("'D' has no neighbours")
    assert third.startswith("Related to A (Tea)")
    rows = json.loads(command("similar t.parquet C D A C -n 1 --json").out)
    assert [(row["item"], row["neighbour"]) for row in rows] == [("C", "B"), ("A", "B"), ("C", "B")]


@pytest.mark.parametrize(("typed", "meant"), [("a", "A (Tea), C (Jam)"), ("MILK", "B (Milk)"), ("Ham", None)])
def test_similar_suggests_ids_in_another_case_and_by_name(command, orders, typed, meant):
    command("build orders.csv -o t.parquet --min-support 1 --backend scipy")
    hints = command(f"similar t.parquet {typed}").out.splitlines()[1:]
    assert hints == ([f"Did you mean {meant}?"] if meant else [])


def test_a_mistake_in_the_command_line_is_shown_the_example(command):
    ran = command("similar COF-01")
    assert ran.status == 2
    assert ran.err.splitlines()[:2] == [
        "Usage: alsobought similar [OPTIONS] TABLE ITEM...",
        "Example: alsobought similar table.parquet COF-01 -n 5",
    ]


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("[red]x[/red] :smile:", "[red]x[/red] :smile:"),
        ("<b>x</b> =1+1", "<b>x</b> =1+1"),
        ("a\x1b[2Jb\rc\nd\u202ee", r"a\x1b[2Jb\rc\nd\u202ee"),
    ],
)
def test_labels_stay_text_in_the_terminal(command, label, shown):
    table_of({1: ["A", "B"]}, {"A": label, "B": label}).save("t.parquet")
    assert command("similar t.parquet A").out.count(shown) == 2


def test_the_summary_names_a_robot_customer(command, tmp_path):
    lines = [f"robot-7,{item}" for item in range(2000)] + [f"c{n // 3},{n % 50}" for n in range(900)]
    (tmp_path / "log.csv").write_text("\n".join(["customer,item", *lines]))
    assert "robot-7" in command("build log.csv -o t.parquet").err
    assert b"robot-7" not in (tmp_path / "t.parquet").read_bytes()


def test_the_demo_says_that_it_is_generated_and_finds_the_kits(command):
    ran = command("demo --save-log orders.csv -o table.parquet")
    assert ran.status == 0
    assert "generated" in ran.err
    assert re.search(r"Espresso machine\)\n.*\n +1 .* Burr grinder", ran.out)
    assert command("verify table.parquet orders.csv").status == 0
    assert command("demo --save-log orders.csv").status == 0  # the same log again is no mistake


def test_long_work_reports_progress_in_plain_lines_where_there_is_no_terminal(capsys, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(terminal, "monotonic", lambda: clock[0])
    with terminal.showing_progress() as advance:
        for clock[0], done in [(1, 0.1), (6, 0.25), (7, 0.3), (12, 0.999), (20, 1.0)]:
            advance(done)
    assert capsys.readouterr().err == "Counting: 25% done\nCounting: 99% done\n"


def test_long_work_draws_a_bar_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(terminal, "BAR_AFTER", 0)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.showing_progress() as advance:
        advance(0.1)
        advance(0.4)
    assert re.search(r"Counting.*━.*40%", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("flags", "rows", "neighbours"),
    [
        ("", 162_449, {"21733": 0.523873, "22804": 0.498681, "22470": 0.414194, "22469": 0.391783}),
        ("--min-support 1", 179_456, {"21733": 0.523873}),
        (
            "--min-support 1 --weight Quantity",
            None,
            {"21175": 0.762152, "21108": 0.696202, "47556B": 0.695481},
        ),
        ("--min-support 1 --per basket", None, {"21733": 0.360675, "22804": 0.331764, "22470": 0.246528}),
    ],
)
def test_online_retail_gives_the_known_lists(command, shared_data, flags, rows, neighbours):
    log = shared_data / "online_retail.parquet"
    outcome = json.loads(command(f"build --until 2011-11-01 -o t.parquet --json {flags}", log).out)
    assert outcome["backend"] != "scipy"
    assert rows in (None, outcome["rows"])
    listed = json.loads(command(f"similar t.parquet 85123A --json -n {len(neighbours)}").out)
    assert [row["neighbour"] for row in listed] == list(neighbours)
    assert [row["score"] for row in listed] == pytest.approx(list(neighbours.values()), rel=1e-5)
    assert command("verify t.parquet", log).status == 0
