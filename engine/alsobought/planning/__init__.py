"""From purchases and settings to a Job, on whichever device will run it."""

from alsobought.planning.filters import finish
from alsobought.planning.plan import plan

__all__ = ["finish", "plan"]
