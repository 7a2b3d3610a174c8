"""Options that say where and how a job runs. None of them changes the table."""

from dataclasses import dataclass

from alsobought.errors import SettingsError
from alsobought.machine import allowed_threads
from alsobought.options.declaring import option, require_count

# name: module and class
BACKENDS = {
    "cuda": ("alsobought_cuda", "Cuda"),
    "numba": ("alsobought_cpu.tuned", "Tuned"),
    "scipy": ("alsobought_cpu.reference", "Reference"),
}


@dataclass(frozen=True, kw_only=True)
class Running:
    backend: str = option("auto", f"auto, {', '.join(BACKENDS)}. All give the same table.", metavar="NAME")
    threads: int | None = option(
        None, "CPU threads. Default: as many as the machine or container allows.", metavar="N"
    )

    def __post_init__(self) -> None:
        if self.backend not in ("auto", *BACKENDS):
            raise SettingsError(
                f"There is no back end {self.backend!r}. Choose from auto, {', '.join(BACKENDS)}."
            )
        if self.threads is not None:
            object.__setattr__(self, "threads", require_count("threads", self.threads))

    @property
    def thread_count(self) -> int:
        return self.threads or allowed_threads()
