"""What a source stands for: files here or in a bucket, or a table in memory."""

import logging
import os
import re
from collections.abc import Iterator
from glob import glob
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from alsobought.contract import Namespace
from alsobought.errors import InputError
from alsobought.options.reading import Reading
from alsobought.reading.files import STANDARD_INPUT, SUFFIXES, File
from alsobought.reading.log import Log

logger = logging.getLogger("alsobought")

_URI = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")
_LAKES = {
    "Delta Lake": re.compile(r"(^|/)_delta_log(/|$)"),
    "Hudi": re.compile(r"(^|/)\.hoodie(/|$)"),
    "Iceberg": re.compile(r"(^|/)metadata/([^/]*\.metadata\.json(\.gz)?|version-hint\.text)$"),
}


def is_one_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_path(source: Any) -> bool:
    """One path, or a list of them."""
    return is_one_path(source) or (isinstance(source, list | tuple) and all(map(is_one_path, source)))


def find_files(source: Any) -> list[File]:
    """The files that paths, folders, globs and URIs stand for, each once."""
    paths = [os.fspath(path) for path in ([source] if is_one_path(source) else source)]
    if not paths:
        raise InputError("There is nothing to read. Give at least one file.")
    files = [file for path in paths for file in (_remote(path) if _URI.match(path) else _local(path))]
    return list({file.name if file.system else os.path.realpath(file.path): file for file in files}.values())


def input_files(source: Any) -> list[Path]:
    """The files and folders on this machine that a source names."""
    paths = [os.fspath(source)] if is_one_path(source) else []
    if isinstance(source, list | tuple):
        paths = [os.fspath(path) for path in source if is_one_path(path)]
    paths = [path.removeprefix("file://") for path in paths if path != STANDARD_INPUT]
    return [Path(match) for path in paths if not _URI.match(path) for match in _matches(path)]


def open_logs(source: Any, reading: Reading, xp: Namespace = np, *, on_host: bool = False) -> Iterator[Log]:
    """The logs in a list of files or in a frame. Each is open until the next is asked for."""
    from alsobought.reading import formats

    if isinstance(source, list) and all(isinstance(file, File) for file in source):
        return formats.open_files(source, reading, xp)
    return formats.open_frame(source, reading, on_host)


def _matches(path: str) -> list[str]:
    path = os.path.expanduser(path)
    return [path] if os.path.lexists(path) else sorted(glob(path, recursive=True))


def _local(path: str) -> list[File]:
    if path == STANDARD_INPUT:
        return [File("standard input", path)]
    if not (matches := _matches(path)):
        raise InputError(f"There is no file {path}. Check the path.")
    if len(matches) == 1 and not _WILDCARD.search(path) and not Path(matches[0]).is_dir():
        return [File(path, matches[0])]

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.")

    def walk(folder: str) -> list[str]:
        return [
            Path(parent, name).relative_to(folder).as_posix()
            for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True)
            for name in [*names, *(f"{name}/" for name in folders if name in ("_delta_log", ".hoodie"))]
        ]

    if os.path.lexists(root := os.path.expanduser(path)):
        found = (
            [root] if not Path(root).is_dir() else [str(Path(root, name)) for name in _data(path, walk(root))]
        )
    else:
        root = str(Path(_WILDCARD.split(root)[0] + "*").parent)
        _refuse_lakes(
            path,
            [
                marker.relative_to(root).as_posix()
                for pattern in ("_delta_log", ".hoodie", "metadata/*")
                for marker in Path(root).glob(pattern)
            ],
        )
        inside = [
            Path(match, name) if name else Path(match)
            for match in matches
            for name in (walk(match) if Path(match).is_dir() else [""])
        ]
        found = [
            str(Path(root, name))
            for name in _data(path, [file.relative_to(root).as_posix() for file in inside])
        ]
    return [File(name, name) for name in found]


def _remote(uri: str) -> list[File]:
    from pyarrow import fs

    address, mark, query = uri.partition("?")
    name = re.sub(r"(?<=://)[^/]*@", "", address)  # keys and options stay out of messages
    try:
        system, path = fs.FileSystem.from_uri(uri)
        root = str(PurePosixPath(path.split("*")[0] + "*").parent) if "*" in path else path.rstrip("/")
        if isinstance(system, fs.LocalFileSystem):
            return _local(path)
        kind = system.get_file_info(root).type
        if kind == fs.FileType.File:
            return [File(name, path, system)]
        if kind == fs.FileType.NotFound:
            raise InputError(f"There is nothing at {name}. Check the bucket and the path.")
        entries = system.get_file_info(fs.FileSelector(root, recursive=True))
    except (OSError, ValueError, NotImplementedError, ImportError) as error:
        if isinstance(error, InputError):
            raise
        cause = str(error).replace(uri, name)
        raise InputError(
            f"{name} cannot be reached ({cause}). Check the address and the credentials."
        ) from None
    names = [entry.path.removeprefix(root + "/") for entry in entries if entry.is_file]
    _refuse_lakes(name, names)
    if "*" in path:
        steps = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*"}
        pattern = "".join(steps.get(part) or re.escape(part) for part in re.split(r"(\*\*/?|\*)", path))
        names = [each for each in names if re.fullmatch(pattern + "(/.*)?", f"{root}/{each}")]
    scheme = name.partition("://")[0]
    return [File(f"{scheme}://{root}/{each}", f"{root}/{each}", system) for each in _data(name, names)]


def _refuse_lakes(folder: str, names: list[str]) -> None:
    for lake, marker in _LAKES.items():
        if any(map(marker.search, names)):
            raise InputError(
                f"{folder} holds a {lake} table, and reading its files would bring deleted rows back. "
                f"Open it with {lake}'s own library, and pass its Arrow dataset to alsobought.build."
            )


def _data(folder: str, names: list[str]) -> list[str]:
    """Of the files under a folder, those that hold data: not `_SUCCESS`, `_temporary/`, checksums or notes."""
    _refuse_lakes(folder, names)
    visible = [name for name in sorted(set(names)) if not re.search(r"(^|/)([._]|~\$)[^/=]*(/|$)", name)]
    data = []
    for name in visible:
        suffixes = PurePosixPath(name.lower()).suffixes
        if (
            not suffixes
            or any(suffix in SUFFIXES or suffix in (".gz", ".zip") for suffix in suffixes)
            or len(visible) == 1
        ):
            data.append(name)
        else:
            logger.warning(
                f"Skipped {name} in {folder}: its name is not that of a log. To read it, give its path."
            )
    if not data:
        raise InputError(f"{folder} holds no log. Check the path.")
    return data
