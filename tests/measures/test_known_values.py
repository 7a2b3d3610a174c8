"""Figures from a separate float64 computation on public data, reproduced through the command."""

import pyarrow.parquet as pq
import pytest

from tests.measures.shops import command, command_json

ONLINE_RETAIL = {
    "--alpha 0.3 --shrink 20": "22804 0.599448, 21733 0.595448, 22470 0.448809",
    "--measure jaccard": "21733 0.313912, 22804 0.265332, 22470 0.247423",
    "--measure dice": "21733 0.477828, 22804 0.419387, 22470 0.396694",
    "--measure tversky --alpha 0.8 --beta 0.2": "21733 0.383498, 22469 0.338585, 22470 0.338314",
    "--measure count": "21733 264, 22469 245, 47566 243",
    "--measure confidence": "21733 0.338896, 22469 0.314506, 47566 0.311938",
    "--measure lift --shrink 10": "22804 4.41236, 21733 3.95745, 21390 3.22529",
    "--measure llr": "21733 645.695, 22804 613.471, 22470 319.704",
    "--measure rp3beta --alpha 0.8 --beta 0.5": "21733 0.00259351, 22804 0.00252409, 22470 0.00185227",
    "--measure excess": "21733 165.013, 22804 138.497, 22470 114.754",
    "--measure excess-ratio": "22804 1.88423, 72132 1.79737, 35815P 1.79737",
    "--measure chi": "21733 16.5855, 22804 16.1542, 22470 10.2538",
    "--weight Quantity": "21175 0.762152, 21108 0.696202, 47556B 0.695481",
    "--per basket": "21733 0.360675, 22804 0.331764, 22470 0.246528",
    "--half-life 90d": "21733 0.494891, 22804 0.455053, 23322 0.393416",
    "--within 7d": "21733 0.452436, 22804 0.439875, 22470 0.314097",
    "--within 30d --ordered": "21733 0.107156, 82494L 0.100016, 82482 0.0925094",
    "--within 1d,7d,30d": "21733 0.457728, 22804 0.445363, 22470 0.322726",
}
TAOBAO = {
    "--from-event view --to-event view": "3966 0.262485, 1508 0.256889, 8976 0.255761",
    "--from-event view --to-event purchase": "1574 0.0656165, 3477 0.0622492, 3966 0.0572867",
    "--from-event purchase --to-event purchase": "5014 0.082061, 10958 0.082061, 4775 0.0710669",
}


@pytest.fixture
def retail(shared_data):
    return shared_data / "online_retail.parquet", "--until", "2011-11-01"


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table.parquet"


def assert_list_starts(capsys, table, item, expected):
    neighbours, scores = zip(*(pair.split() for pair in expected.split(", ")), strict=True)
    rows = command_json(capsys, "similar", table, item, "-n", len(neighbours))
    assert tuple(str(row["neighbour"]) for row in rows) == neighbours
    assert [row["score"] for row in rows] == pytest.approx([float(score) for score in scores], rel=1e-5)
    return rows


def test_online_retail_needs_no_flag_but_the_date(retail, table, capsys):
    printed = command(capsys, "build", *retail, "-o", table)
    for count in ("316,075", "3,974", "3,613", "221,390"):
        assert count in printed.err
    assert pq.read_metadata(table).num_rows == 162_449
    expected = "21733 0.523873, 22804 0.498681, 22470 0.414194, 22469 0.391783, 82482 0.373738"
    rows = assert_list_starts(capsys, table, "85123A", expected)
    assert [row["support"] for row in rows] == [264, 212, 240, 245, 202]

    outcome = command_json(capsys, "build", *retail, "-o", table, "--min-support", 1)
    assert outcome["rows"] == 179_456
    assert outcome["backend"] != "scipy"


@pytest.mark.parametrize("flags", ONLINE_RETAIL)
def test_online_retail(flags, retail, table, capsys):
    command(capsys, "build", *retail, "-o", table, "--min-support", 1, *flags.split())
    assert_list_starts(capsys, table, "85123A", ONLINE_RETAIL[flags])


def test_swapped_roles_relate_customers(retail, table, capsys):
    roles = "--user", "StockCode", "--item", "CustomerID"
    command(capsys, "build", *retail, "-o", table, "--min-support", 1, *roles)
    assert_list_starts(capsys, table, 17850, "15497 0.276026, 16565 0.251976, 18170 0.251976")


@pytest.mark.parametrize("flags", TAOBAO)
def test_taobao(flags, shared_data, table, capsys):
    events = shared_data / "taobao_events.parquet"
    command(capsys, "build", events, "-o", table, "--min-support", 1, *flags.split())
    assert_list_starts(capsys, table, 977, TAOBAO[flags])


def test_explain_gives_the_same_numbers(retail, capsys):
    why = command_json(capsys, "explain", *retail, "85123A", "21733", "--measure", "chi")
    assert (why["customers"], why["item_buyers"], why["shared_buyers"], why["rank"]) == (3974, 779, 264, 1)
    assert why["score"] == pytest.approx(16.5855, rel=1e-5)
    assert why["expected_overlap"] == pytest.approx(264 - 165.013, rel=1e-5)
