"""A table does not replace one whose log was much larger, unless the user has decided so."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import alsobought
from alsobought.errors import GuardError
from alsobought.options.settings import Settings
from tests.measures.shops import command

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
FORMS = ["t.parquet", "t", "t.csv", "t.jsonl"]


def log_of(lines_a_day, first_day="2024-10-01", items=40):
    """A sorted log with so many lines on each day."""
    rng = np.random.default_rng(0)
    days = np.datetime64(first_day, "s") + 86_400 * np.arange(len(lines_a_day)).repeat(lines_a_day)
    buyers, bought = rng.integers(1, 200, len(days)), rng.integers(1, items + 1, len(days))
    return pa.table({"customer_id": buyers, "item": bought, "time": days + 3600})


STEADY = log_of([40] * 100)
SHUFFLED = STEADY.take(np.random.default_rng(0).permutation(len(STEADY)))
CHRISTMAS = log_of([40] * 61 + [200] * 31 + [20] * 31)  # from October to January


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t.parquet"


def build(output, log, **options):
    return alsobought.build_into(output, log, backend="scipy", **options)


def skip_without_attributes(folder):
    try:
        os.setxattr(folder, "user.trial", b"")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")


def contents(path):
    return [file.read_bytes() for file in sorted(path.parent.rglob("*")) if file.is_file()]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("log", [STEADY, SHUFFLED], ids=["sorted", "shuffled"])
def test_a_cut_export_leaves_the_old_table_unless_it_is_forced(tmp_path, name, log):
    build(output := tmp_path / name, log)
    if name.endswith(("csv", "jsonl")):
        skip_without_attributes(tmp_path)
    before = contents(output)
    with pytest.raises(GuardError, match=r"had 4,000 purchases, and the new log has 2,999.*--force"):
        build(output, log[:2999])
    with pytest.raises(GuardError):
        alsobought.build(log[:2999], backend="scipy").save(output)
    assert contents(output) == before
    build(output, log[:3000])  # the old log had a third more, and not over that
    build(output, log[:1000], force=True)
    assert contents(output) != before


def test_the_command_ends_with_status_3(tmp_path, table, capsys):
    arguments = ["build", orders := tmp_path / "orders.csv", "-o", table, "--backend", "scipy"]
    pyarrow.csv.write_csv(STEADY, orders)
    command(capsys, *arguments)
    pyarrow.csv.write_csv(STEADY[:160], orders)
    assert "4,000 purchases, and the new log has 160" in command(capsys, *arguments, status=3).err
    command(capsys, *arguments, "--force")


@pytest.mark.parametrize("dates", [{}, {"since": "2024-10-20"}], ids=["undated", "moved"])
def test_a_log_that_lost_items_is_refused(table, dates):
    build(table, STEADY, **dict.fromkeys(dates, "2024-10-10"))
    with pytest.raises(GuardError, match=r"had 40 items.* has 29"):
        build(table, log_of([40] * 100, items=29), **dates)


def test_a_moving_since_passes_however_far_it_moves(table):
    for since in ("2024-10-01", "2024-10-02T12:00", "2024-12-01", "2025-01-05"):
        build(table, STEADY, since=since)


def test_january_after_christmas_passes(table):
    build(table, CHRISTMAS[: 40 * 61 + 200 * 31], since="2024-12-01")
    build(table, CHRISTMAS, since="2024-12-30")
    build(table, CHRISTMAS, since="2024-12-01", until="2025-01-01")
    build(table, CHRISTMAS, since="2025-01-01", until="2025-02-01")


@pytest.mark.parametrize("log", [STEADY, SHUFFLED], ids=["sorted", "shuffled"])
def test_a_cut_export_is_refused_under_a_moving_since(table, log):
    build(table, log, since="2024-10-10")
    with pytest.raises(GuardError, match="had 3,600 purchases on the days that both were asked to cover"):
        build(table, log[:2500], since="2024-10-11")


@pytest.mark.parametrize(
    ("old", "new"),
    [({}, {"max_history": 15}), ({"k": 5}, {}), ({}, {"since": "2024-10-20"}), ({}, {"only_items": [1]})],
)
def test_a_changed_option_is_a_decision(table, old, new):
    build(table, STEADY, **old)
    build(table, STEADY[:2000], **new)


def test_another_guess_or_a_new_default_or_saying_the_same_is_no_decision(table, monkeypatch):
    build(table, STEADY)
    cut = STEADY[:2000]
    for log, options in [
        (cut.rename_columns(["user", "sku", "time"]), {}),
        (cut, {"user": "customer_id", "min_support": 2, "threads": 1}),
    ]:
        with pytest.raises(GuardError):
            build(table, log, **options)
    monkeypatch.setitem(Settings.__init__.__kwdefaults__, "k", 7)
    with pytest.raises(GuardError):
        build(table, cut)


@pytest.mark.parametrize(
    "passing", [{"items": 30}, {"items": 20, "k": 4}], ids=["enough lists", "a decision"]
)
def test_a_table_of_the_last_release_is_judged_by_its_lists(table, passing):
    """That release built it from the steady log, with `k=3` and `since="2024-10-02"`."""
    shutil.copy(RELEASED / "forty-lists.parquet", table)
    assert alsobought.load(table).provenance.counts is None
    with pytest.raises(GuardError, match="lists for 40 items, and the new table has them for 29"):
        build(table, log_of([40] * 100, items=29), k=3, since="2024-10-03")
    build(table, log_of([40] * 100, items=passing["items"]), k=passing.get("k", 3), since="2024-10-03")


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_an_export_without_its_attribute_is_judged_by_its_lists(tmp_path, name):
    build(tmp_path / name, STEADY)
    (copy := tmp_path / f"copy-{name}").write_bytes((tmp_path / name).read_bytes())
    with pytest.raises(GuardError, match="lists for 40 items, and the new table has them for 29"):
        build(copy, log_of([40] * 100, items=29))
    build(copy, log_of([40] * 100, items=30))


def test_a_dated_file_s_name_is_no_decision(tmp_path, table):
    for name in ("staff-0301.txt", "staff-0302.txt", "robots.txt"):
        (tmp_path / name).write_text("1\n")
    build(table, STEADY, exclude_users=tmp_path / "staff-0301.txt")
    with pytest.raises(GuardError):
        build(table, STEADY[:2000], exclude_users=tmp_path / "staff-0302.txt")
    build(table, STEADY[:2000], exclude_users=tmp_path / "robots.txt")


def test_an_export_of_many_years_is_guarded_by_its_latest_days(tmp_path):
    log = log_of(np.random.default_rng(0).integers(1, 60, 3000), "2015-01-01")
    build(output := tmp_path / "t.csv", log, since="2015-01-01")
    skip_without_attributes(tmp_path)
    for since in ("2015-01-01", "2015-01-02"):
        with pytest.raises(GuardError, match="purchases"):
            build(output, log[: len(log) // 2], since=since)
    build(output, log, since="2022-01-01")


def test_a_table_records_its_log_s_counts_by_day():
    log = pa.table(
        {"user": [1, 1, 2, 2], "item": [1, 2, 1, 3], "time": ["1970-01-03"] * 2 + ["1970-01-05"] * 2}
    )
    counts = alsobought.build(log, since="1970-01-02", backend="scipy").provenance.counts
    assert json.loads(json.dumps(counts)) == {
        "purchases": 4,
        "items": 3,
        "days": [[2, 2, 2, 1], [4, 2, 1, 2]],
    }
