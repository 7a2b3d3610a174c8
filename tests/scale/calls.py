"""A Python call, as run in a process of its own."""

import alsobought
from alsobought.errors import BudgetError
from benchmarks.timing import peak_memory


def measured(call, source, options):
    """Whether the budget refused it, and the process's peak in bytes."""
    try:
        getattr(alsobought, call)(source, **options)
    except BudgetError:
        return True, peak_memory()
    return False, peak_memory()
