"""From purchases and settings to a Job, on whichever device will run it."""

from alsobought.planning.filters import finish
from alsobought.planning.plan import plan, read_for

__all__ = ["finish", "plan", "read_for"]
