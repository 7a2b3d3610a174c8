"""What a run of `recommend`, `evaluate` or `tune` may use: a back end, and a memory budget."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from alsobought.backends import open_backend
from alsobought.contract import Job
from alsobought.memory import needs
from alsobought.memory.budget import Budget
from alsobought.options.running import Running
from alsobought.options.scale import Memory
from alsobought.recommending.runner import Runner


class Resources(NamedTuple):
    running: Running
    runner: Runner
    budget: Budget

    @classmethod
    def of(cls, of_running: Mapping[str, Any], of_memory: Mapping[str, Any]) -> "Resources":
        """From the options of `Running` and of `Memory`."""
        running, budget = Running(**of_running), Budget(Memory(**of_memory).limit())
        return cls(running, Runner(running), budget)

    def require_table(self, job: Job) -> None:
        """Refuse the run unless the job, and all the lists that it gives, fit the budget."""
        name = "numba" if self.running.backend == "auto" else self.running.backend  # a GPU may hand it back
        size = needs.to_count(open_backend(name, self.runner.threads), job) + needs.to_hold_lists(job)
        self.budget.require(size, f"to relate {job.left.width:,} items")
