"""Options that fit a build to its machines. None of them changes the table."""

import re
from dataclasses import dataclass

from alsobought.errors import SettingsError
from alsobought.options.declaring import option, require_count

_SIZE = re.compile(r"(\d+(?:\.\d+)?) *([kmgt])(i?)b?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Memory:
    """From Python, `memory` may also be a number of bytes."""

    memory: str | int | None = option(
        None,
        "The most memory for the whole run, such as 4GB or 512MiB. Default: 80% of the machine or container.",
        metavar="SIZE",
        panel="Scale",
    )

    def __post_init__(self) -> None:
        self.limit()

    def limit(self) -> int | None:
        """In bytes."""
        if not isinstance(self.memory, str):
            return None if self.memory is None else require_count("memory", self.memory)
        if self.memory.isdecimal():
            return int(self.memory)
        if not (size := _SIZE.fullmatch(self.memory.strip())):
            raise SettingsError(f"--memory takes a size such as 4GB or 512MiB, not {self.memory!r}.")
        number, prefix, binary = size.groups()
        return int(float(number) * (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1))


@dataclass(frozen=True, kw_only=True)
class Scale(Memory):
    workers: int | None = option(
        None, "Count in this many Dask processes on this machine, one to a GPU if there are any.", metavar="N"
    )
    dask_scheduler: str | None = option(
        None, "Count on your own Dask cluster, whose workers must see the output's folder.", metavar="ADDRESS"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.workers is not None:
            object.__setattr__(self, "workers", require_count("workers", self.workers))
