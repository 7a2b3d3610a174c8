"""From purchases and settings to a Job, on whichever device will run it."""

from alsobought.planning.filters import finish
from alsobought.planning.plan import plan, read_for
from alsobought.planning.self_check import check_planning

__all__ = ["check_planning", "finish", "plan", "read_for"]
