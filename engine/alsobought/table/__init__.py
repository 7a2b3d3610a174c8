"""The related-items table: in memory, on its way to disk, and read back."""

from alsobought.table.rows import Neighbour
from alsobought.table.table import Table, load

__all__ = ["Neighbour", "Table", "load"]
