"""The related-items table: in memory, on its way to disk, and read back."""

from alsobought.forking import renew_locks_on_fork
from alsobought.table.rows import Neighbour
from alsobought.table.table import Table, load

__all__ = ["Neighbour", "Table", "load"]

renew_locks_on_fork()
