"""A log that passes through files, a share at a time, gives the purchases of one that is held whole."""

import numpy as np
import pyarrow as pa
import pytest

import alsobought
from alsobought.errors import InputError
from alsobought.memory.budget import Budget
from alsobought.reading.rows.sieve import Sieve

ROWS = 3000


class Tight(Budget):
    """Has room for a few batches and for small shares, and refuses nothing."""

    def room(self):
        return 60_000

    def fits(self, size):
        return size < self.room()

    def require(self, *need):
        pass


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("alsobought.reading.log.BATCH_ROWS", 170)


def shop(**changes):
    random = np.random.default_rng(1)
    users, items = random.integers(5, 400, ROWS), random.integers(40, size=ROWS) * 2
    columns = {
        "user": pa.array(users, mask=random.random(ROWS) < 0.1),
        "basket": [f"order {n}" for n in users * 3 + random.integers(3, size=ROWS)],
        "item": np.where(users == 7, 99, items),
        "label": random.choice(["Tea", "Jam", "Milk"], ROWS),
        "quantity": random.integers(-1, 9, ROWS),
        "time": [f"{day}/03/2024" for day in np.sort(random.integers(1, 29, ROWS))],  # unclear at first
        "kind": random.choice(["view", "buy", "cart"], ROWS),
        "price": np.where(users < 200, 1.0, random.choice([0.1, -0.1, 0.7, 1e9], ROWS)),
    }
    return pa.table(columns | changes)


def as_lists(purchases):
    matrices = [each for each in (purchases.matrix, purchases.from_matrix) if each]
    arrays = [array for matrix in matrices for array in (matrix.starts, matrix.indices, matrix.values)]
    arrays += [*(purchases.times or ()), *(purchases.from_times or ())]
    return (
        [None if array is None else (array.dtype, array.tolist()) for array in arrays],
        [purchases.items.values, purchases.customers.values, purchases.labels],
        purchases.summary,
        purchases.newest and purchases.newest.moment,
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"per": "basket"},
        {"weight": "price"},
        {"keep_times": True, "since": "2024-03-05"},
        {"event": "kind", "from_event": "view", "to_event": "buy", "keep_times": True, "weight": "price"},
        {"max_history": 6},
        {"exclude_users": [7, 300, 1000], "exclude_items": ["4"], "missing": "9,10"},
    ],
    ids=str,
)
def test_every_rule_gives_the_same_purchases_in_shares(tmp_path, monkeypatch, options):
    options = {"event": "none"} | options
    whole, sift, shares = alsobought.read(shop(), **options), Sieve._sift, []
    monkeypatch.setattr(Sieve, "_sift", lambda sieve, rows: shares.append(rows.count) or sift(sieve, rows))
    assert as_lists(alsobought.read(shop(), budget=Tight(spill_to=tmp_path), **options)) == as_lists(whole)
    assert len(shares) > 3
    assert sum(shares) == ROWS
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        (
            {"price": ["1"] * 2000 + ["much"] + ["1"] * 999},
            {"weight": "price", "per": "basket", "quantity": "none"},
        ),
        ({}, {"event": "kind"}),
        ({"kind": ["view"] * 1500 + ["buy"] * 1500, "user": np.arange(ROWS) // 10}, {"event": "kind"}),
        ({}, {"event": "kind", "from_event": "view", "to_event": "wish"}),
        ({"quantity": np.zeros(ROWS)}, {}),
        ({"user": pa.nulls(ROWS, pa.int64())}, {}),
    ],
)
def test_bad_input_gets_the_same_message_in_shares(changes, options):
    messages = []
    for budget in None, Tight():
        with pytest.raises(InputError) as refusal:
            alsobought.read(shop(**changes), budget=budget, **{"event": "none"} | options)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]
