"""Bringing blocks to the host while the device computes the next."""

from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from alsobought.contract import Array, Block
from alsobought_cuda.device import Device

# One thread fills fresh host memory far slower than the bus delivers. About this many keep up.
MOST_COPIERS = 8


def on_host(
    device: Device, blocks: Iterable[Block], threads: int, piece: int
) -> Generator[Block, None, None]:
    with ThreadPoolExecutor(min(threads, MOST_COPIERS), initializer=device.start_copier) as copiers:

        def begin(block: Block) -> tuple[Block, list[Future[None]]]:
            arrays: list[Array] = [np.empty(len(array), array.dtype) for array in block[:-1]]
            copies = [
                copiers.submit(device.copy_to_host, array[at : at + piece], target[at : at + piece])
                for array, target in zip(block[:-1], arrays, strict=True)
                for at in range(0, len(target), piece)
            ]
            return Block._make([*arrays, block.progress]), copies

        def finish(block: Block, copies: list[Future[None]]) -> Block:
            for copy in copies:
                copy.result()
            return block

        earlier = None
        for later in map(begin, blocks):
            if earlier:
                yield finish(*earlier)
            earlier = later
        if earlier:
            yield finish(*earlier)
