"""The CUDA back end."""

from collections.abc import Generator

from alsobought.contract import Block, Job
from alsobought_cuda.copying import on_host
from alsobought_cuda.device import Device, open_device, refusing
from alsobought_cuda.lists import Lists
from alsobought_cuda.self_check import check
from alsobought_cuda.tuning import Tuning


class Cuda:
    def __init__(self, threads: int = 1, tuning: Tuning | None = None, device: Device | None = None) -> None:
        """The threads copy finished lists to the host."""
        self.threads = threads
        self.tuning = tuning or Tuning()
        self.device = device or open_device()
        self.xp = self.device.xp
        self.description = self.device.name

    def run(self, job: Job) -> Generator[Block, None, None]:
        with refusing(self.xp):
            check(self.device, self.tuning, job)
            lists = Lists(self.device, self.tuning, job)
            yield from on_host(self.xp, lists, self.threads)
