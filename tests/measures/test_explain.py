import math

import pyarrow as pa
import pytest
from scipy.special import xlogy

import alsobought
from alsobought.errors import InputError
from tests.measures.cases import CASES, build
from tests.measures.shops import baskets, command, options_for, shop

LOG = "ann: A B C@9; bob: A B C@9 D; cyd: A B; dee: C; eve: C; fay: C E"
CATALOGUE = pa.table({"item": list("ABCD"), "brand": list("xxyx")})


def g_statistic(*cells):
    a, b, c, d = cells
    margins = a + b, c + d, a + c, b + d
    return 2 * (sum(xlogy(k, k) for k in (*cells, sum(cells))) - sum(xlogy(k, k) for k in margins))


@pytest.mark.parametrize("name", CASES)
def test_the_filled_in_formula_gives_the_tables_score_and_rank(name):
    source, options = options_for(shop(), CASES[name])
    rows = build(shop(), CASES[name], "scipy").to_arrow()
    row = rows.to_pylist()[len(rows) // 2]
    why = alsobought.explain(source, row["item"], row["neighbour"], **options)
    assert why.listed
    assert (why.rank, why.score, why.support) == (row["rank"], row["score"], row["support"])
    python = why.filled_in.replace("^", "**") + " else 0" * (" if " in why.filled_in)
    assert eval(python, {"sqrt": math.sqrt, "G": g_statistic}) == pytest.approx(row["score"], rel=1e-4)


def test_the_counts_are_those_of_the_log():
    why = alsobought.explain(baskets(LOG), "A", "C")
    assert (why.customers, why.item_buyers, why.neighbour_buyers, why.shared_buyers) == (6, 3, 5, 2)
    assert why.expected_if_independent == 2.5
    assert why.expected_overlap == pytest.approx(sum(1 - (1 - 5 / 13) ** others for others in (2, 3, 1)))
    assert why.filled_in == "2 / (3^0.5 * 5^(1 - 0.5) + 0)"


@pytest.mark.parametrize(
    ("neighbour", "options", "reason"),
    [
        ("A", {}, "never its own neighbour"),
        ("E", {}, "their support is 0"),
        ("D", {}, "their support is 1, below --min-support 2"),
        ("C", {"k": 1}, "its rank is 2, and -k keeps 1"),
        ("C", {"within": "1d"}, "their support is 0 with --within 1d"),
        ("C", {"measure": "llr"}, "only scores above 0"),
        ("C", {"min_score": 0.6}, "below --min-score 0.6"),
        ("C", {"candidates": ["B"]}, "--candidates"),
        ("C", {"only_items": ["B"]}, "--only-items"),
        ("C", {"catalogue": CATALOGUE, "same": "brand"}, "do not have the same brand"),
        ("B", {"catalogue": CATALOGUE, "different": "brand"}, "they have the same brand"),
    ],
)
def test_what_kept_a_pair_out_is_named(neighbour, options, reason):
    [given] = alsobought.explain(baskets(LOG), "A", neighbour, **options).kept_out_by
    assert reason in given
    table = alsobought.build(baskets(LOG), backend="scipy", **options)
    assert neighbour not in [row.neighbour for row in table.similar("A")]


def test_an_unknown_item_is_refused():
    with pytest.raises(InputError, match="No row that counts has the item 'a'"):
        alsobought.explain(baskets(LOG), "a", "B")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_the_command_shows_no_customer_and_no_control_character(flags, tmp_path, capsys):
    lines = [f"{user},{item},[red]{item}\x1b[2J" for user in ("secret-1", "secret-2") for item in "AB"]
    lines += [f"secret-robot,{item}," for item in ("A", *range(3000))]
    log = tmp_path / "log.csv"
    log.write_text("\n".join(["user,item,label", *lines]))
    printed = command(capsys, "explain", log, "A", "B", *flags)
    assert "secret" not in printed.out + printed.err
    assert "\x1b" not in printed.out
    assert "[red]A" in printed.out
    assert ('"rank": 1' if flags else "B is number 1 in the list of A.") in printed.out
