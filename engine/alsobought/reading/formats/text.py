"""A file of text as blocks of UTF-8 that end where lines end."""

import codecs
import logging
from collections.abc import Callable, Iterator
from typing import IO

from alsobought.errors import InputError, SettingsError

logger = logging.getLogger("alsobought")

USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
BLOCK_BYTES = 1 << 23  # a block is parsed by several cores at once; larger ones fall out of the cache
LONGEST_ROW = 1 << 26


def last_line_end(text: bytes, stop: int | None = None) -> int:
    """The length of the whole lines that `text[:stop]` starts with. A final CR may be half of a CRLF."""
    stop = len(text) if stop is None else stop
    feed = text.rfind(b"\n", 0, stop)
    return max(feed, text.rfind(b"\r", feed + 1, min(stop, len(text) - 1))) + 1


def decoded(name: str, stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """Blocks of UTF-8 without a byte-order mark. ASCII is the same in all but UTF-16, and settles nothing."""
    decoder, first = _decoder(encoding) if encoding else None, True
    while block := stream.read(BLOCK_BYTES):
        if decoder is None and (not block.isascii() or (first and b"\0" in block[:4096])):
            decoder = _decoder(encoding := _detect(name, block))
        if decoder:
            block = _decode(name, decoder, block, encoding)
        yield block.removeprefix(codecs.BOM_UTF8) if first else block
        first = False
    if decoder:
        _decode(name, decoder, b"", encoding)


def whole_rows(
    name: str, blocks: Iterator[bytes], cut: Callable[[bytes], int] = last_line_end
) -> Iterator[bytes]:
    """The blocks, cut anew where rows end. The last is what remains, and may lack its line end."""
    rest = b""
    for block in blocks:
        text = rest + block
        end = cut(text)
        if end:
            yield text[:end]
        rest = text[end:]
        if len(rest) > LONGEST_ROW:
            break
    if rest:
        yield rest
    if len(rest) > LONGEST_ROW:
        raise InputError(f"{name} has a row of over {LONGEST_ROW >> 20} MiB. Check that it is a log.")


def _detect(name: str, block: bytes) -> str:
    from charset_normalizer import from_bytes

    if len(block) == BLOCK_BYTES:
        block = block[: last_line_end(block) & ~1]  # whole characters, be they of one byte or two
    matches = from_bytes(block, cp_isolation=USUAL_ENCODINGS, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)  # UTF-8 is no accident
    if match is None:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give --encoding."
        )
    if match.encoding == "cp1252":
        logger.info(f"Reading {name} as Windows-1252. If names come out wrong, give --encoding.")
    return match.encoding


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
    except LookupError:
        raise SettingsError(
            f"There is no --encoding {encoding}. Try a name like cp1250 or shift_jis."
        ) from None
    return codecs.getincrementaldecoder(encoding)()


def _decode(name: str, decoder: codecs.IncrementalDecoder, block: bytes, encoding: str | None) -> bytes:
    try:
        return decoder.decode(block, final=not block).encode()
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        raise InputError(
            f"{name} is not {encoding} near {near!r}. Give --encoding, or export it again."
        ) from None
