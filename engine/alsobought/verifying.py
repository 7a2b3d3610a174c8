"""Checking a table against the reference back end."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from alsobought.approximate.verifying import Listed
from alsobought.contract import Array
from alsobought.counting import Request, prepare
from alsobought.errors import SettingsError
from alsobought.memory import needs
from alsobought.options.declaring import flag, require_count
from alsobought.options.reading import NONE
from alsobought.purchases import Purchases
from alsobought.table import Table, load
from alsobought.table.computed import Computed

POPULAR_SHARE = 0.1  # of the sample: best sellers take paths of their own, and a random draw would miss them
ROWS_AHEAD = 1 << 15  # of the table, read while the reference works; each takes about 220 bytes


@dataclass(frozen=True)
class Verdict:
    """True if the table is what these purchases give."""

    same_purchases: bool  # whether the fingerprints agree
    checked: int  # the lists that were recomputed
    differing: list[int | str]  # the items whose lists differ in any column, to the bit
    recall: float | None = None  # of an approximate table's checked lists, which may lack true neighbours
    as_claimed: bool = True  # false if that is lower than its metadata and chance allow

    def __bool__(self) -> bool:
        return self.same_purchases and not self.differing and self.as_claimed


def verify(
    table: Table | str | os.PathLike[str],
    source: Any = None,
    *,
    sample: int = 200,
    seed: int = 0,
    **options: Any,
) -> Verdict:
    """Recompute `sample` lists with the reference, under the table's own settings.

    Options take the place of the stored ones: for a copy of the log in another form, or for those that
    a table does not store.
    """
    sample = require_count("sample", sample)
    table = table if isinstance(table, Table) else load(table)
    made = table.provenance
    if wanting := [name for name in made.withheld if name not in options]:
        flags = ", ".join(map(flag, wanting))
        raise SettingsError(
            f"The table was built with {flags}, which it does not store. Give the same again."
        )

    reading = {} if isinstance(source, Purchases) else made.reading or {}
    if made.counts is None and reading.get("per") == "basket" and "exclude_users" not in reading:
        reading = reading | {"user": NONE}  # the first release counted orders whoever had placed them
    if made.extra.get("vectors") and options.get("vectors") is None:
        source, options = None, options | {"vectors": source}
    request = Request.of(source, reading | made.settings | options | {"backend": "scipy"})
    prepared = prepare(
        request, next((file.parent for file in table.files if os.access(file.parent, os.W_OK)), None)
    )
    purchases, settings = prepared.purchases, prepared.settings
    job = prepared.plan()
    rows = _sampled(job.chosen_rows, job.left.column_counts[job.chosen_rows], sample, seed)
    listed = Listed(table, purchases.items, job.k) if made.extra.get("method") == "faiss" else None
    ahead = ROWS_AHEAD // job.k
    job = replace(job, rows=rows, k=max(job.right.width, 1) if listed else job.k)
    prepared.budget.require(needs.to_count(prepared.choice.backend, job), "for the reference")
    blocks = map(prepared.finish, prepared.choice.backend.run(job))
    items = [purchases.items[row] for row in rows.tolist()]
    with ThreadPoolExecutor(1) as beside:  # the reference takes one core, and reading the table another
        found = beside.submit(lambda: (list(map(table.similar, items[:ahead])), purchases.fingerprint))
        expected = Table(Computed(purchases, settings, listed.among(blocks) if listed else blocks))
    first_lists, fingerprint = found.result()
    lists = chain(first_lists, map(table.similar, items[ahead:]))

    differing = [item for item, rows in zip(items, lists, strict=True) if rows != expected.similar(item)]
    verdict = Verdict(fingerprint == made.fingerprint, len(items), differing)
    if listed is None:
        return verdict
    return replace(verdict, recall=listed.recall, as_claimed=listed.bears_out(made.extra.get("recall", 1.0)))


def _sampled(rows: Array, buyers: Array, count: int, seed: int) -> Array:
    """The best sellers, and a random draw of the rest."""
    by_popularity = rows[np.argsort(-buyers, kind="stable")]
    np.random.default_rng(abs(seed)).shuffle(by_popularity[int(count * POPULAR_SHARE) :])
    return np.sort(by_popularity[:count])
