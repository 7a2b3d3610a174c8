"""From purchases and settings to a Job, on whichever device will run it."""

from alsobought.planning.plan import plan

__all__ = ["plan"]
