"""One input file: where it is, how it is packed and what is in it."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from alsobought.errors import AlsoboughtError, InputError

STANDARD_INPUT = "-"
HEAD_BYTES = 16

_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
_XZ, _ZIP = b"\xfd7zXZ\x00", b"PK\x03\x04"
_SIGNATURES = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_MEMBERS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsx", "content.xml": "xlsx", "format.npy": "npz"}
SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".data", ".psv", ".tab"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".npz": "npz",
}


def empty_file(name: str) -> InputError:
    return InputError(f"{name} is empty. Check the export that made it.")


class Contents(NamedTuple):
    stream: IO[bytes]  # unpacked, at its start
    head: bytes  # its first bytes
    format: str
    plain_path: str | None  # of a local file that is not packed, which a library may open for itself
    ordinal: int = 0  # its place among the inputs

    def seekable(self) -> Any:
        """For formats that are not read from start to end. A pipe has to be held in memory."""
        if self.plain_path:
            return pa.OSFile(self.plain_path)
        return self.stream if isinstance(self.stream, pa.NativeFile) else pa.BufferReader(self.stream.read())


@dataclass
class File:
    name: str  # for messages
    path: str
    system: Any = None  # a pyarrow.fs.FileSystem; None for this machine's
    _version: object = field(default=None, init=False)  # when it was found here, or opened in a bucket

    def __post_init__(self) -> None:
        self._version = None if self.system else self._current_version()

    def require_unchanged(self) -> None:
        """Refuse a file that was written to since it was found, as only part of it may have been read."""
        if self._version is not None and self._version != self._current_version():
            raise InputError(
                f"{self.name} changed while it was read. Wait until its export has finished, and run again."
            ) from None

    def _current_version(self) -> object:
        """The size and the time of the last write, or None for a pipe or a file that is gone."""
        with suppress(OSError, ValueError, AttributeError):
            if self.system:
                info = self.system.get_file_info(self.path)
                return info.size, info.mtime_ns
            facts = os.fstat(sys.stdin.fileno()) if self.path == STANDARD_INPUT else Path(self.path).stat()
            if stat.S_ISREG(facts.st_mode):
                return facts.st_size, facts.st_mtime_ns
        return None

    @property
    def partitions(self) -> dict[str, str | None]:
        """The columns that stand in the names of its folders, as in `country=FR/`."""
        folders = PurePosixPath(self.path if self.system else Path(self.path).as_posix()).parent.parts
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
        return {
            unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in pairs
        }

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Turn whatever a library raises about these bytes into one message. Each has its own errors."""
        try:
            yield
        except AlsoboughtError:
            self.require_unchanged()
            raise
        except MemoryError as error:
            raise InputError(
                f"{self.name} asks for more memory than there is. If it is not that large, it is damaged: "
                "export or copy it again."
            ) from error
        except BaseException as error:
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # Rust's
                raise
            self.require_unchanged()
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"{self.name} cannot be read: {error.strerror}. Check the path.") from error
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise InputError(
                f"{self.name} is damaged, cut short or of another format ({cause}). Export or copy it again."
            ) from error

    @contextmanager
    def open(self, format: str | None) -> Iterator[Contents]:
        """Packing and format are told from the first bytes, so that a pipe or a misnamed file works too."""
        if self.system:
            self._version = self._current_version()
        with ExitStack() as stack:
            with self.faults():
                contents = self._unpack(stack)
            yield contents._replace(format=format or contents.format)
        self.require_unchanged()

    def _raw(self) -> Any:
        if self.system:
            return self.system.open_input_file(self.path)
        return nullcontext(sys.stdin.buffer) if self.path == STANDARD_INPUT else Path(self.path).open("rb")

    def _unpack(self, stack: ExitStack) -> Contents:
        stream = stack.enter_context(self._raw())
        seekable = self.path != STANDARD_INPUT and stream.seekable()
        plain_path = self.path if seekable and not self.system else None
        head, stream = _peek(stream, seekable)

        if head.startswith(_ZIP):
            import zipfile

            stream = stream if plain_path else io.BytesIO(stream.read())
            archive = zipfile.ZipFile(stream)
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if format := next((_MEMBERS[name] for name in names if name in _MEMBERS), None):
                stream.seek(0)
                return Contents(stream, head, format, plain_path)
            if len(names) != 1:
                raise InputError(
                    f"{self.name} is an archive of {len(names)} files. Unpack it and give the log."
                )
            unpacked: Any = stack.enter_context(archive.open(names[0]))
        elif head.startswith(_XZ):
            import lzma

            unpacked = stack.enter_context(lzma.LZMAFile(stream))  # noqa: SIM115
        elif codec := _lookup(_CODECS, head):
            unpacked = pa.CompressedInputStream(stream, codec)
        else:
            return Contents(stream, head, self._format(head), plain_path)
        head, stream = _peek(unpacked, seekable=False)
        return Contents(stream, head, self._format(head), None)

    def _format(self, head: bytes) -> str:
        by_name = SUFFIXES.get(Path(self.path).suffix.lower(), "csv")
        is_json = head.translate(None, b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith((b'{"', b"[{"))
        return _lookup(_SIGNATURES, head) or ("jsonl" if is_json else by_name)


def _lookup(signatures: dict[bytes, str], head: bytes) -> str | None:
    return next((name for signature, name in signatures.items() if head.startswith(signature)), None)


def _peek(stream: Any, seekable: bool) -> tuple[bytes, Any]:
    """The first bytes of a stream, and a stream that still has them."""
    if not seekable:
        stream = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
        return stream.peek(HEAD_BYTES)[:HEAD_BYTES], stream
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    return head, stream
