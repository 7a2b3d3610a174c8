"""A file of text as blocks of UTF-8 that end where rows end."""

import codecs
import logging
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from alsobought.errors import InputError

logger = logging.getLogger("alsobought")

USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
BLOCK_BYTES = 1 << 21  # what one thread parses at a time; larger blocks fall out of the cache
LONGEST_ROW = 1 << 26


def last_line_end(text: bytes, stop: int | None = None) -> int:
    """The length of the whole lines that `text[:stop]` starts with. A final CR may be half of a CRLF."""
    stop = len(text) if stop is None else stop
    feed = text.rfind(b"\n", 0, stop)
    return max(feed, text.rfind(b"\r", feed + 1, min(stop, len(text) - 1))) + 1


def whole_lines(name: str, stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """A byte that the encoding lacks passes as it is, and fails only a job that uses its cell."""
    blocks = _as_utf8(name, iter(partial(stream.read, BLOCK_BYTES), b""), encoding)
    return whole_rows(name, chain([next(blocks, b"").removeprefix(codecs.BOM_UTF8)], blocks), last_line_end)


def whole_rows(name: str, blocks: Iterator[bytes], cut: Callable[[bytes], int]) -> Iterator[bytes]:
    """The blocks, cut anew where rows end. The last is what remains, and may lack its line end."""
    rest = b""
    for block in blocks:
        text = rest + block
        if end := cut(text):
            yield text[:end]
        if len(rest := text[end:]) > LONGEST_ROW:
            break
    if rest:
        yield rest
    if len(rest) > LONGEST_ROW:
        raise InputError(f"{name} has a row of over {LONGEST_ROW >> 20} MiB. Check that it is a log.")


def _as_utf8(name: str, blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    for block in blocks:
        if encoding or not block.isascii() or 0 in block[:2]:
            yield from _recoded(chain([block], blocks), encoding or _encoding_of(name, block))
        else:
            yield block  # plain ASCII is UTF-8 already, and says nothing about what follows


def _recoded(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    texts = codecs.iterdecode(blocks, encoding, "surrogateescape")
    return blocks if encoding == "utf_8" else (text.encode(errors="surrogateescape") for text in texts)


def _encoding_of(name: str, block: bytes) -> str:
    from charset_normalizer import from_bytes

    whole_characters = block if len(block) < BLOCK_BYTES else block[: last_line_end(block) & ~1]
    match = from_bytes(whole_characters, cp_isolation=USUAL_ENCODINGS, preemptive_behaviour=False).best()
    if match and match.encoding == "cp1252":
        logger.info(f"Reading {name} as Windows-1252. If names come out wrong, give --encoding.")
    return match.encoding if match else "utf_8"
