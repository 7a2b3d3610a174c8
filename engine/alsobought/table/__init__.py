"""The related-items table: in memory, on its way to disk, and read back."""

from alsobought.table.table import Neighbour, Table, load

__all__ = ["Neighbour", "Table", "load"]
