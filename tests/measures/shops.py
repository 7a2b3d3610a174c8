"""Generated logs, and ways to call the command. Only Python's `random()` is drawn on: it never changes."""

import json
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from alsobought.command import run

DAY = 86_400
START = 1_700_000_000


def shop(seed=0, customers=150, items=70, longest=140):
    """Lines with repeats, a long tail, a few heavy buyers, and many equal times."""
    draw = Random(seed).random
    lines = []
    for customer in range(1, customers + 1):
        taste, first_day = int(draw() * items), int(draw() * 200)
        for _ in range(min(int(2 / (draw() + 1e-9)), longest)):
            popular = int(items * draw() * draw() * draw())
            item = (taste + int(4 * draw())) % items if draw() < 0.4 else popular
            lines.append(
                {
                    "customer": customer,
                    "item": 1 + item * 37 % items,
                    "spent": (1 + int(40 * draw())) / 10,
                    "stars": int(7 * draw()) - 2.5,
                    "time": START + DAY * (first_day + int(40 * draw() * draw())) + 3600 * (draw() < 0.3),
                    "kind": "view" if draw() < 0.6 else "purchase",
                }
            )
    log = pa.Table.from_pylist(lines)
    return log.set_column(4, "time", log["time"].cast(pa.timestamp("s")))


def catalogue(items=70):
    """Item 5 is missing, item 6 has no brand, and the last item was never sold."""
    ids = [item for item in range(1, items + 2) if item != 5]
    brands = [None if item == 6 else "abc"[item % 3] for item in ids]
    return pa.table({"item": ids, "brand": brands, "aisle": [f"aisle {item // 9}" for item in ids]})


def options_for(log, options):
    """The source and keywords for `build`, with no column left to guess."""
    two_kinds = "from_event" in options
    roles = {"user": "customer", "item": "item", "time": "time"} | ({"event": "kind"} if two_kinds else {})
    return log if two_kinds else log.drop_columns("kind"), roles | options


def baskets(text):
    """A log from `customer: items`, with semicolons between customers. `A@3` was bought on day 3."""
    lines = [
        (customer.strip(), *f"{item}@0".split("@")[:2])
        for customer, items in (basket.split(":") for basket in text.split(";"))
        for item in items.split()
    ]
    customers, items, days = zip(*lines, strict=True)
    times = np.array([START + round(float(day) * DAY) for day in days], "datetime64[s]")
    return pa.table({"user": customers, "item": items, "time": times})


def listed(table, item):
    return {row.neighbour: row.score for row in table.similar(item)}


def command(capsys, *arguments, status=0):
    capsys.readouterr()
    with pytest.raises(SystemExit) as ended:
        run([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    assert ended.value.code == status, printed.err
    return printed


def command_json(capsys, *arguments):
    return json.loads(command(capsys, *arguments, "--json").out)
