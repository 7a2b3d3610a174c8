"""A file of text as blocks of UTF-8 that end where rows end."""

import codecs
import logging
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from alsobought.errors import InputError

logger = logging.getLogger("alsobought")

UTF_16 = ["utf_16", "utf_16_le", "utf_16_be"]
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


def whole_rows(
    name: str, blocks: Iterator[bytes], cut: Callable[[bytes], int], tidy: Callable[[bytes], bytes] = bytes
) -> Iterator[bytes]:
    """The blocks, cut anew where rows end. The last is what remains, and may lack its line end.

    What `tidy` is given starts with a row, and that row may have been tidied before.
    """
    rest = b""
    for block in blocks:
        text = tidy(rest + block)
        if end := cut(text):
            yield text[:end]
        if len(rest := text[end:]) > LONGEST_ROW:
            break
    if rest:
        yield rest
    if len(rest) > LONGEST_ROW:
        raise InputError(f"{name} has a row of over {LONGEST_ROW >> 20} MiB. Check that it is a log.")


def _as_utf8(name: str, blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    for nth, block in enumerate(blocks):
        wide = not nth and 0 in block[:4]  # as in UTF-16
        if encoding or wide or not block.isascii():
            yield from _recoded(chain([block], blocks), encoding or _encoding_of(name, block, wide))
        else:
            yield block  # plain ASCII is UTF-8 already, and says nothing about what follows


def _recoded(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    texts = codecs.iterdecode(blocks, encoding, "surrogateescape")
    return blocks if encoding == "utf_8" else (text.encode(errors="surrogateescape") for text in texts)


def _encoding_of(name: str, block: bytes, wide: bool) -> str:
    if not wide and _is_utf8(block):
        return "utf_8"
    from charset_normalizer import from_bytes

    whole_characters = block if len(block) < BLOCK_BYTES else block[: last_line_end(block) & ~1]
    others = UTF_16 if wide else ["cp1252", *(UTF_16 if 0 in block else [])]
    match = from_bytes(whole_characters, cp_isolation=others, preemptive_behaviour=False).best()
    if match is None and 0 in block:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, give --encoding, or export it again."
        )
    if match and match.encoding == "cp1252":
        logger.info(f"Reading {name} as Windows-1252. If names come out wrong, give --encoding.")
    return match.encoding if match else "utf_8"


def _is_utf8(block: bytes) -> bool:
    """Valid UTF-8 is no accident, even beside some damage. A detector goes by words, and misreads `€10`."""
    text = codecs.getincrementaldecoder("utf_8")("replace").decode(block, final=len(block) < BLOCK_BYTES)
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return block.startswith(codecs.BOM_UTF8) or 2 * text.count("\N{REPLACEMENT CHARACTER}") <= beyond_ascii
