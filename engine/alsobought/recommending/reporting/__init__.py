"""A table, and perhaps its evaluation, as one page that needs no other file."""

import json
import os
from collections import Counter
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.arrays import to_arrow, to_numpy
from alsobought.contract import Array
from alsobought.options.declaring import require_count
from alsobought.options.recommending import ITEMS_SHOWN
from alsobought.output import Output
from alsobought.recommending.judging.evaluation import Evaluation
from alsobought.recommending.recipe import files_among
from alsobought.table import Table, load
from alsobought.table.rows import ROWS_PER_GROUP

NEIGHBOURS_SHOWN = 20
UNMERGED_IDS = 16 * ROWS_PER_GROUP


def report(
    table: Table | str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    evaluation: Evaluation | str | os.PathLike[str] | None = None,
    items: int = ITEMS_SHOWN,
) -> None:
    """Write a page on which to search a table, walk its lists, and see its coverage, scores and support.

    The figures are of the whole table. The lists shown are those of the `items` best-supported items.
    """
    target, survey = Output(output, [".html", ".htm"]), _Survey(require_count("items", items))
    table = table if isinstance(table, Table) else load(table)
    target.keep_apart_from([*table.files, *files_among(evaluation)])
    if not isinstance(evaluation, Evaluation | None):
        evaluation = Evaluation.load(evaluation)
    for group in table.groups():
        survey.add(group)
    facts = survey.facts() | {
        "settings": table.provenance.settings,
        "evaluation": evaluation and evaluation.as_dict(),
    }
    # In JSON, "<" stands only inside strings. Escaped, no id or label can end the script element.
    data = json.dumps(facts, separators=(",", ":")).replace("<", "\\u003c")
    target.write_text(files(__package__).joinpath("page.html").read_text("utf-8").replace("{{facts}}", data))


class _Survey:
    """Takes a table group by group, and keeps its figures and its best-supported lists."""

    def __init__(self, most: int) -> None:
        self._most, self._rows, self._lists = most, 0, 0
        self._octaves: dict[str, Counter[int]] = {
            "length": Counter(),
            "score": Counter(),
            "support": Counter(),
        }
        self._neighbours: list[pa.Array] = []
        self._kept: list[pa.Table] = []

    def add(self, group: pa.Table) -> None:
        ranks, support = _numbers(group, "rank"), _numbers(group, "support")
        lengths = np.diff(np.flatnonzero(ranks == 1), append=len(ranks))
        self._rows, self._lists = self._rows + len(ranks), self._lists + len(lengths)
        for name, values in {
            "length": lengths,
            "score": _numbers(group, "score"),
            "support": support,
        }.items():
            exponents = np.frexp(values[values > 0])[1] - 1
            lowest = int(exponents.min(initial=0))
            self._octaves[name] += Counter(dict(enumerate(np.bincount(exponents - lowest).tolist(), lowest)))
        self._neighbours.append(group["neighbour"].unique())
        if sum(map(len, self._neighbours[1:])) > UNMERGED_IDS:
            self._neighbours = [pa.chunked_array(self._neighbours).unique()]

        rows = pa.concat_tables([*self._kept, group.filter(to_arrow(ranks <= NEIGHBOURS_SHOWN))])
        lengths, order = _by_support(rows)
        chosen = np.zeros(len(lengths), bool)
        chosen[order[: self._most]] = True
        self._kept = [rows.filter(to_arrow(chosen.repeat(lengths))).combine_chunks()]

    def facts(self) -> dict[str, Any]:
        """Ids are text here, since JavaScript would round a large integer."""
        numbers: dict[tuple[str, str | None], int] = {}

        def number(row: dict[str, Any], side: str) -> int:
            return numbers.setdefault((str(row[side]), row.get(f"{side}_label")), len(numbers))

        lists: dict[int, list[list[Any]]] = {}
        for kept in self._kept:
            rows, (lengths, order) = kept.to_pylist(), _by_support(kept)
            for stop, length in zip(lengths.cumsum()[order], lengths[order], strict=True):
                lists[number(rows[stop - 1], "item")] = [
                    [number(row, "neighbour"), float(f"{row['score']:.4g}"), row["support"]]
                    for row in rows[stop - length : stop]
                ]
        return {
            "rows": self._rows,
            "items_with_list": self._lists,
            "items_listed": len(pa.chunked_array(self._neighbours).unique()) if self._neighbours else 0,
            "octaves": {name: sorted(counts.items()) for name, counts in self._octaves.items()},
            "neighbours_shown": NEIGHBOURS_SHOWN,
            "items": list(numbers),
            "lists": list(lists.items()),
        }


def _numbers(rows: pa.Table, name: str) -> Array:
    return to_numpy(rows[name].combine_chunks())


def _by_support(rows: pa.Table) -> tuple[Array, Array]:
    """The lists' lengths, and their order by summed support."""
    starts = np.flatnonzero(_numbers(rows, "rank") == 1)
    support = np.add.reduceat(_numbers(rows, "support"), starts, dtype=np.int64)
    return np.diff(starts, append=len(rows)), np.argsort(-support, kind="stable")
