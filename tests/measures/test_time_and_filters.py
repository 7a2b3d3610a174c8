import pyarrow as pa
import pytest

import alsobought
from alsobought.errors import InputError
from tests.measures.shops import baskets, command, command_json, listed


def build(text, backend="scipy", **options):
    return alsobought.build(baskets(text), min_support=1, backend=backend, **options)


def test_a_camera_suggests_a_card_and_not_the_reverse(install):
    table = build("1: camera@0 card@2; 2: camera@5 card@6; 3: camera@1 card@1", install, ordered=True)
    assert [(row.neighbour, row.support) for row in table.similar("camera")] == [("card", 2)]
    assert table.similar("card") == []


def test_a_window_holds_its_own_edge_and_any_of_the_repeats(install):
    table = build("1: A@0 A@50 B@7 C@7.001 D@43", install, within="7d", measure="count")
    assert listed(table, "A") == {"B": 1, "D": 1}


def test_graded_windows_count_a_customer_by_the_share_that_holds_them(install):
    table = build("1: A@0 B@1; 2: A@0 B@5; 3: A@0 B@31", install, within="1d,2d,7d,30d", measure="count")
    assert [(row.score, row.support) for row in table.similar("A")] == [(1.5, 2)]


def test_the_latest_purchase_decays_from_the_newest_of_all(install):
    table = build("1: A@0 A@10 B@0; 2: C@30", install, half_life="10d", measure="count")
    assert listed(table, "A") == {"B": 0.25 * 0.125}


def test_a_purchase_hundreds_of_half_lives_old_is_forgotten():
    table = build("1: A@0 B@0; 2: C@200 D@200; 3: E@400; 4: E@600", half_life="1d", measure="jaccard")
    assert (listed(table, "A"), listed(table, "C")) == ({}, {"D": 1})


@pytest.mark.parametrize(("date", "half_life"), [("9999-12-31", "900y"), ("2022-01-01", "7d")])
def test_one_date_far_ahead_is_refused_by_row_and_until_leaves_it_out(date, half_life, tmp_path, capsys):
    log, table = tmp_path / "log.csv", tmp_path / "table.parquet"
    log.write_text(f"user,item,time\n1,A,2020-01-01\n2,B,{date}\n1,B,2020-01-01\n")
    flags = "build", log, "-o", table, "--half-life", half_life, "--min-support", 1
    refusal = command(capsys, *flags, status=1).err.splitlines()[-1]
    assert all(part in refusal for part in ("log.csv", " 3:", date, "--until"))
    assert command_json(capsys, *flags, "--until", "2021-01-01")["rows"] == 2


def test_filters_act_before_the_cut_so_lists_stay_full(install):
    log = "1: A B C D; 2: A B C; 3: A B"
    catalogue = pa.table({"item": list("ABCD"), "brand": list("xxyx"), "aisle": list("1211")})

    def best(**options):
        return list(listed(build(log, install, k=1, **options), "A"))

    assert best() == ["B"]
    assert best(candidates=["D", "C"]) == ["C"]
    assert best(catalogue=catalogue, different="brand") == ["C"]
    assert best(catalogue=catalogue, same="aisle") == ["C"]
    assert best(catalogue=catalogue, same="aisle", different="brand", candidates=["B", "D"]) == []


def test_the_least_score_keeps_a_pair_that_shows_that_very_score():
    log = "; ".join(f"{n + 1}: A" + " B" * (n < 8) + " C" * (n < 7) for n in range(10))
    assert list(listed(build(log, measure="confidence", min_score=0.7), "A")) == ["B", "C"]
    assert list(listed(build(log, measure="confidence", min_score=0.71), "A")) == ["B"]


def test_files_of_ids_filter_a_build_that_verify_then_confirms(tmp_path, capsys):
    files = {
        "log.csv": "user,item\n1,007\n1,7\n1,B\n1,C\n2,007\n2,7\n2,B\n2,C\n3,C\n",
        "stock.txt": "007\nC\nnever sold\n",
        "wanted.txt": "B\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    log, stock, wanted, table = (tmp_path / name for name in (*files, "table.parquet"))
    flags = "--candidates", stock, "--only-items", wanted, "--min-score", 0.9
    assert "--candidates: 1 of its 3 ids" in command(capsys, "build", log, "-o", table, *flags).err
    rows = alsobought.load(table).to_arrow().select(["item", "neighbour"])
    assert rows.to_pylist() == [{"item": "B", "neighbour": "007"}]
    command(capsys, "verify", table, log)


@pytest.mark.parametrize("name", ["candidates", "only_items"])
def test_ids_that_match_nothing_are_refused(name):
    with pytest.raises(InputError, match="names none of the input's items"):
        build("1: A B", **{name: ["a", "b"]})


def test_a_catalogue_column_that_is_empty_for_every_item_is_refused():
    catalogue = pa.table({"item": ["A", "B", "C"], "brand": [None, "", "x"]})
    with pytest.raises(InputError, match="no item of the input a 'brand'"):
        build("1: A B", catalogue=catalogue, same="brand")
