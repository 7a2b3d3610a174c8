import signal
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alsobought
from alsobought.errors import InputError, OutputError
from tests.scale.processes import at_rename, killed_at_rename, run, start, wait_for, with_files_of_at_most
from tests.table.shops import contents, log_of, random_matrix

PARTS = 5


def rows(path):
    return alsobought.load(path).to_arrow()


def interrupted(output, source, **options):
    """A build that stops half way, and the parts that it leaves."""

    def interrupt(done):
        if done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        alsobought.build_into(output, source, progress=interrupt, **options)
    return list(output.parent.glob(".*/parts-*/*.parquet"))


@pytest.fixture
def tiny_parts(monkeypatch):
    monkeypatch.setattr("alsobought.scale.parts.SMALLEST_WORK", 500)
    monkeypatch.setattr("alsobought_cpu.reference.UPDATES_PER_BLOCK", 100)


# Each part is renamed; then the old table steps aside, the new one steps in, and the old one is discarded.
@pytest.mark.parametrize("nth", [1, 3, PARTS + 1, PARTS + 2, PARTS + 3])
def test_a_killed_build_keeps_a_whole_table_and_then_counts_only_what_is_missing(
    tmp_path, log, expected, old_table, nth
):
    output, published = tmp_path / "table", nth == PARTS + 3
    assert run("build", log, "-o", output, before=killed_at_rename(nth))[0] == -signal.SIGKILL
    assert rows(output) == (expected if published else old_table)
    finished = {part.name: part.stat().st_ino for part in tmp_path.glob(".*/parts-*/*.parquet")}
    assert len(finished) == (0 if published else min(nth - 1, PARTS))

    outcome = alsobought.build_into(output, log, threads=3)
    assert rows(output) == expected
    assert (outcome.rows, outcome.items_listed) == (len(expected), len(expected["item"].unique()))
    assert all((output / name).stat().st_ino == inode for name, inode in finished.items())
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("folder_made_again", [False, True])
def test_the_old_table_is_put_back_even_by_a_run_that_fails(tmp_path, log, old_table, folder_made_again):
    run("build", log, "-o", tmp_path / "table", before=killed_at_rename(PARTS + 2))
    assert not (tmp_path / "table").exists()
    if folder_made_again:
        (tmp_path / "table").mkdir()
    assert rows(tmp_path / "table") == old_table
    with pytest.raises(InputError):
        alsobought.build_into(tmp_path / "table", tmp_path / "no-such-log.csv")
    assert pq.read_table(tmp_path / "table") == old_table


def test_the_old_table_is_kept_while_a_folder_of_other_files_has_its_place(tmp_path, log, old_table):
    run("build", log, "-o", tmp_path / "table", before=killed_at_rename(PARTS + 2))
    (tmp_path / "table").mkdir()
    (tmp_path / "table/notes.txt").write_text("mine")
    with pytest.raises(OutputError, match=r"holds notes\.txt"):
        alsobought.build_into(tmp_path / "table", log)
    (tmp_path / "table/notes.txt").unlink()
    assert rows(tmp_path / "table") == old_table


def test_no_reader_takes_an_unfinished_build_for_a_table(tmp_path, log):
    (part, *_) = interrupted(tmp_path / "table", log)
    for folder in tmp_path / "table", part.parent, part.parent.parent:
        with pytest.raises(InputError):
            alsobought.load(folder)
        with pytest.raises((FileNotFoundError, pa.ArrowInvalid)):
            pd.read_parquet(folder)


def test_sigterm_leaves_the_finished_parts_and_no_draft(tmp_path, log):
    stop = at_rename(3, "signal.raise_signal(signal.SIGTERM)")
    assert run("build", log, "-o", tmp_path / "table", before=stop)[0] == 128 + signal.SIGTERM
    left = sorted(path.name[:10] for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size)
    assert left == ["part-00001", "part-00002", "unfinished"]


@pytest.mark.parametrize("change", ["a purchase", "a label", "a time", "the candidates", "min_score"])
def test_parts_of_other_input_or_settings_are_never_mixed_in(tmp_path, tiny_parts, change):
    users, items = random_matrix().nonzero()

    def build_from(changed):
        columns = {
            "user": np.where((items == 1) & (changed == "a purchase"), users // 2, users),
            "item": items,
            "label": np.where((items == 1) & (changed == "a label"), "Tea", "Jam"),
            "time": np.where((items == 1) & (changed == "a time"), 9, 0).astype("datetime64[D]"),
        }
        (tmp_path / "stock.txt").write_text(
            "\n".join(map(str, range(60 if changed == "the candidates" else 99)))
        )
        options = {"min_support": 1, "within": "2d", "candidates": str(tmp_path / "stock.txt")}
        return pa.table(columns), options | {
            "backend": "scipy",
            "min_score": 0.3 if changed == "min_score" else None,
        }

    source, options = build_from(None)
    assert interrupted(tmp_path / "table", source, **options)
    source, options = build_from(change)
    alsobought.build_into(tmp_path / "table", source, **options)
    assert rows(tmp_path / "table") == alsobought.build(source, **options).to_arrow()


@pytest.mark.parametrize("options", [{}, {"only_items": list(range(30, 110))}])
def test_any_back_end_finishes_the_parts_of_another(tmp_path, tiny_parts, install, caplog, options):
    caplog.set_level("INFO", "alsobought")
    alsobought.build_into(tmp_path / "whole", random_matrix(), backend="scipy", **options)
    assert interrupted(tmp_path / "table", random_matrix(), backend="scipy", **options)
    alsobought.build_into(tmp_path / "table", random_matrix(), backend=install, **options)
    assert "Resuming" in caplog.text
    whole, resumed = (sorted(contents(tmp_path / name).items()) for name in ("whole", "table"))
    assert [content for _, content in resumed] == [content for _, content in whole]
    assert (
        rows(tmp_path / "table") == alsobought.build(random_matrix(), backend="scipy", **options).to_arrow()
    )


def test_parts_have_equal_work_though_popularity_follows_the_ids(tmp_path, log):
    alsobought.build_into(tmp_path / "table", log)
    pairs = pd.read_parquet(log).drop_duplicates()
    updates = pairs.groupby("user")["item"].transform("size").groupby(pairs["item"]).sum()
    work = [updates[pd.read_parquet(part)["item"].unique()].sum() for part in (tmp_path / "table").iterdir()]
    assert len(work) == PARTS
    assert max(work) < 1.15 * min(work)


@pytest.mark.parametrize("name", ["table", "table.parquet"])
def test_a_full_disk_spoils_nothing(tmp_path, log, expected, name):
    alsobought.build_into(tmp_path / name, log, k=2)
    before = rows(tmp_path / name)
    status, remarks = run("build", log, "-o", tmp_path / name, before=with_files_of_at_most(250_000))
    assert (status, "Free some space" in remarks, "Traceback" in remarks) == (1, True, False)
    assert rows(tmp_path / name) == before
    alsobought.build_into(tmp_path / name, log)
    assert rows(tmp_path / name) == expected
    assert list(tmp_path.iterdir()) == [tmp_path / name]


@pytest.mark.parametrize("name", ["table", "table.parquet"])
def test_of_two_builds_aimed_at_one_output_the_second_is_refused(tmp_path, log, name):
    with start("build", "-", "-o", tmp_path / name, "--backend", "scipy", stdin=subprocess.PIPE) as first:
        wait_for(lambda: list(tmp_path.glob(".*/scratch-*")))
        with pytest.raises(OutputError, match="another run is writing it"):
            alsobought.build_into(tmp_path / name, log)
        first.communicate("user,item\n1,A\n1,B\n2,A\n2,B\n")
    assert first.returncode == 0
    assert rows(tmp_path / name)["neighbour"].to_pylist() == ["B", "A"]
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_the_workplace_is_private_and_must_hold_only_what_a_build_wrote(tmp_path, log):
    workplace = interrupted(tmp_path / "table", log)[0].parent.parent
    assert workplace.stat().st_mode & 0o077 == 0
    (workplace / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(OutputError, match=r"holds notes\.txt"):
        alsobought.build_into(tmp_path / "table", log)
    assert contents(tmp_path) == before


def test_a_link_in_the_place_of_the_workplace_is_refused(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / ".table.alsobought").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OutputError, match="not a folder of yours"):
        alsobought.build_into(tmp_path / "table", log_of())


def test_an_empty_build_does_not_replace_a_folder_with_rows(tmp_path, log, old_table):
    before = contents(tmp_path)
    with pytest.raises(OutputError, match="new table is empty"):
        alsobought.build_into(tmp_path / "table", log, min_support=10_000)
    assert contents(tmp_path) == before


def flip_a_bit(path, share):
    content = bytearray(path.read_bytes())
    content[int(share * (len(content) - 9))] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.95], ids=["rows", "middle", "footer"])
def test_a_part_that_was_damaged_is_counted_again_and_no_other(tmp_path, tiny_parts, share):
    alsobought.build_into(tmp_path / "whole", random_matrix(), backend="scipy")
    damaged, *sound = interrupted(tmp_path / "table", random_matrix(), backend="scipy")
    written = {part.name: part.stat().st_mtime_ns for part in sound}
    flip_a_bit(damaged, share)
    alsobought.build_into(tmp_path / "table", random_matrix(), backend="scipy")
    whole, resumed = (sorted(contents(tmp_path / name).items()) for name in ("whole", "table"))
    assert [content for _, content in resumed] == [content for _, content in whole]
    assert written
    assert all((tmp_path / "table" / name).stat().st_mtime_ns == time for name, time in written.items())


def test_a_part_that_is_damaged_during_the_run_is_not_published(tmp_path, tiny_parts):
    def damage(done):
        if done == 1:
            flip_a_bit(min(tmp_path.glob(".*/parts-*/*.parquet")), 0.02)

    with pytest.raises(OutputError, match="damaged after it was written"):
        alsobought.build_into(tmp_path / "table", random_matrix(), backend="scipy", progress=damage)
    assert not (tmp_path / "table").exists()
