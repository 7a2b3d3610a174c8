"""Lists as users get them, with ids and names in the place of numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, few, pick, texts, to_arrow
from alsobought.contract import Array
from alsobought.ids import Ids
from alsobought.recommending.serving.voting import Reason
from alsobought_cpu.votes import Picks

Id = int | str

REASONS = [str(reason) for reason in Reason]


class Recommendation(NamedTuple):
    user: Id | None  # None for a cart
    rank: int
    item: Id
    score: float
    reason: str
    because: Id | None  # the purchase that contributed most
    item_label: str | None
    because_label: str | None


@dataclass(frozen=True)
class Names:
    customers: Ids
    items: Ids
    labels: pa.Array | None

    def one_list(self, user: Id | None, picks: Picks) -> list[Recommendation]:
        items, scores, reasons, causes = (column[0, : picks.lengths[0]].tolist() for column in picks[1:])
        named = list({*items, *causes} - {-1})
        numbers = np.array(named, np.int32)
        ids = dict(zip(named, self.items.at(numbers), strict=True))
        labels = {} if self.labels is None else dict(zip(named, few(self.labels, numbers), strict=True))
        listed: list[Recommendation] = []
        for item, score, reason, cause in zip(items, scores, reasons, causes, strict=True):
            why, names = (REASONS[reason], ids.get(cause)), (labels.get(item), labels.get(cause))
            listed.append(Recommendation(user, len(listed) + 1, ids[item], score, *why, *names))
        return listed

    def as_table(self, listed: list[Recommendation]) -> pa.Table:
        """Any id may be asked for, so that of an unknown customer is text."""
        schema, user = self.schema(), listed[0].user
        if user is not None and self.customers.find(user) is None:
            schema, user = schema.set(0, pa.field("user", TEXT)), str(user)
        return pa.Table.from_pylist([each._asdict() | {"user": user} for each in listed], schema)

    def many_lists(self, customers: Array, picks: Picks) -> pa.Table:
        filled, ids = picks.filled(), self.items.values
        ranks = np.broadcast_to(np.arange(1, picks.room + 1, dtype=np.int32), filled.shape)
        columns = [
            self.customers.values.take(to_arrow(customers.repeat(picks.lengths))),
            to_arrow(ranks[filled]),
            ids.take(to_arrow(picks.items[filled])),
            to_arrow(picks.scores[filled]),
            texts(REASONS).take(to_arrow(picks.reasons[filled])),
            pick(ids, picks.because[filled]),
        ]
        return pa.Table.from_arrays(columns, schema=self.schema())

    def schema(self) -> pa.Schema:
        item = self.items.values.type
        columns = {"user": self.customers.values.type, "rank": pa.int32(), "item": item}
        return pa.schema(columns | {"score": pa.float32(), "reason": TEXT, "because": item})
