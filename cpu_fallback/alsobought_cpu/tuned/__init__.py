"""The tuned CPU back end. Start reading at `counted_rows`, which names the steps that a row goes through."""

from alsobought_cpu.tuned.backend import Tuned

__all__ = ["Tuned"]
