"""Options that say where and how a job runs. None of them changes the table."""

from dataclasses import dataclass

from alsobought.options.declaring import option, require_count


@dataclass(frozen=True, kw_only=True)
class Running:
    backend: str = option("auto", "auto, cuda, numba or scipy. All give the same table.", metavar="NAME")
    threads: int | None = option(
        None, "CPU threads. Default: as many as the machine or container allows.", metavar="N"
    )

    def __post_init__(self) -> None:
        if self.threads is not None:
            object.__setattr__(self, "threads", require_count("threads", self.threads))
