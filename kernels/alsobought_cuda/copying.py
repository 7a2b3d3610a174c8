"""Bringing blocks to the host while the device computes the next."""

from collections.abc import Callable, Generator, Iterable

from alsobought.contract import Block, Copiers, Namespace


def on_host(cupy: Namespace, blocks: Iterable[Block], threads: int) -> Generator[Block, None, None]:
    """The same blocks with their arrays on the host. Each is copied while the next is being made."""
    with Copiers(cupy, threads) as copiers:

        def begin(block: Block) -> Callable[[], Block]:
            arrays, progress = copiers.start(block[:-1]), block.progress
            return lambda: Block._make([*arrays(), progress])

        earlier = None
        for later in map(begin, blocks):
            if earlier:
                yield earlier()
            earlier = later
        if earlier:
            yield earlier()
