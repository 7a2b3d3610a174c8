"""What reading used and what it left out."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from alsobought.contract import Sparse
from alsobought.ids import Ids

ROBOT_ITEMS = 1000  # a shorter history is too little work to mention
PRIVATE_PAIRS_LEFT_OUT = (
    "Pairs that were bought together only once, or only by one customer, are left out; "
    "--min-support 1 keeps them."
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Robot:
    """A customer who causes most of the work, which grows with the square of each history."""

    id: int | str
    items: int
    share: float

    @classmethod
    def among(cls, customers: Ids, matrix: Sparse) -> "Robot | None":
        histories = matrix.xp.diff(matrix.starts)
        if len(histories) == 0 or (longest := int(histories.max())) < ROBOT_ITEMS:
            return None
        share = longest**2 / float(matrix.xp.square(histories.astype(np.float64)).sum())
        return cls(customers[int(histories.argmax())], longest, share) if share > 0.5 else None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """It may name a customer, so it is for the person who runs the job and never goes into a table."""

    columns: dict[str, str] = field(default_factory=dict)  # role: column; empty for a matrix
    per: str = "customer"  # or "basket": what `customers` counts
    rows_read: int  # of a matrix: its stored entries
    rows_counted: int
    left_out: dict[str, int] = field(default_factory=dict)  # reason: rows, each under the first that applies
    customers: int
    items: int
    pairs: int
    robot: Robot | None = None

    def lines(self) -> list[str]:
        """The summary for people."""
        lines = []
        if self.columns:
            lines.append("Columns: " + ", ".join(f"{role} = {name}" for role, name in self.columns.items()))
            lines.append(f"Read {counted(self.rows_read, 'row')}, kept {self.rows_counted:,}")
        lines += [f"Left out {counted(rows, 'row')}: {reason}" for reason, rows in self.left_out.items()]
        if robot := self.robot:
            advice = " If it is a robot, leave it out with --max-history." if self.columns else ""
            lines.append(
                f"{self.per.capitalize()} {robot.id} has {robot.items:,} items and causes {robot.share:.0%} "
                f"of the work.{advice}"
            )
        return [*lines, self.sizes()]

    def sizes(self) -> str:
        sizes = [(self.customers, self.per), (self.items, "item"), (self.pairs, "distinct pair")]
        return ", ".join(counted(*size) for size in sizes)

    def as_dict(self) -> dict[str, Any]:
        """The summary for JSON."""
        return asdict(self)
