"""What a release stored opens in every later one. The files here are never written again."""

from pathlib import Path

import pytest

import alsobought

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("name", ["table.parquet", "parts"])
def test_a_table_of_format_1_opens_whole(name):
    table = alsobought.load(FORMAT_1 / name)
    # Tea has 3 buyers and milk 2, both of whom bought tea: 2 / sqrt(3 * 2).
    score = pytest.approx(0.8164966)
    assert [tuple(row.values()) for row in table.to_arrow().to_pylist()] == [
        ("A", 1, "B", score, 2, "Tea", "Milk"),
        ("B", 1, "A", score, 2, "Milk", "Tea"),
    ]
    assert [neighbour.neighbour for neighbour in table.similar("B")] == ["A"]
    assert alsobought.verify(table, FORMAT_1 / "orders.csv")


def test_a_recipe_of_format_1_opens():
    recommender = alsobought.Recommender(
        FORMAT_1 / "orders.csv", recipe=FORMAT_1 / "recipe.json", backend="scipy"
    )
    assert [each.item for each in recommender.for_customer(3, n=1)] == ["B"]
