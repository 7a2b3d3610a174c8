"""Joining, cutting and filtering blocks of finished lists."""

from collections.abc import Iterable, Iterator

import numpy as np

from alsobought.contract import Array, Block


def joined(blocks: Iterable[Block]) -> Block:
    """At least one block, end to end."""
    *fields, _ = zip(*blocks, strict=True)
    arrays: list[Array] = [None if parts[0] is None else np.concatenate(parts) for parts in fields]
    return Block._make([*arrays, 1.0])


def enlarged(blocks: Iterator[Block], least: int) -> Iterator[Block]:
    """The same rows, in blocks of at least so many entries, but for the last."""
    for first in blocks:
        parts, entries = [first], len(first.neighbours)
        while entries < least and (block := next(blocks, None)) is not None:
            parts.append(block)
            entries += len(block.neighbours)
        yield joined(parts)


def part_of(block: Block, lists: slice | Array, entries: slice | Array) -> Block:
    return block._replace(
        rows=block.rows[lists],
        lengths=block.lengths[lists],
        neighbours=block.neighbours[entries],
        scores=block.scores[entries],
        support=block.support if block.support is None else block.support[entries],
    )


def split(block: Block, lists: int) -> tuple[Block, Block]:
    """The first so many lists, and the others."""
    entries = int(block.lengths[:lists].sum())
    return part_of(block, np.s_[:lists], np.s_[:entries]), part_of(block, np.s_[lists:], np.s_[entries:])


def keeping(block: Block, kept: Array) -> Block:
    """The lists with only the entries at which `kept` is true."""
    kept_so_far = np.concatenate([[0], kept.cumsum()])[block.lengths.cumsum()]
    lengths = np.diff(kept_so_far, prepend=0).astype(np.int32)
    return part_of(block._replace(lengths=lengths), np.s_[:], kept)


def in_row_order(block: Block) -> Block:
    return part_of(block, block.rows.argsort(), block.rows.repeat(block.lengths).argsort(kind="stable"))
