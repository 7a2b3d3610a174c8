"""What a source stands for: files here or in a bucket, or a table in memory."""

import logging
import os
import re
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from alsobought.addresses import without_secrets
from alsobought.errors import InputError
from alsobought.reading.sources.files import STANDARD_INPUT, SUFFIXES, File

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
    if not (paths := _paths(source)):
        raise InputError("There is nothing to read. Give at least one file.")
    files: dict[object, File] = {}
    for path in paths:
        for file in _remote(path) if _URI.match(path) else _local(path):
            server = without_secrets(path).partition("?")[2]
            files[(file.name, file.path, server) if file.system else os.path.realpath(file.path)] = file
    return list(files.values())


def input_files(source: Any) -> list[Path]:
    """The files and folders on this machine that a source names."""
    paths = [path.removeprefix("file://") for path in _paths(source)] if is_path(source) else []
    local = [path for path in paths if path != STANDARD_INPUT and not _URI.match(path)]
    return [match for path in local for match in _matches(path)[1]]


def _paths(source: Any) -> list[str]:
    return [os.fspath(path) for path in ([source] if is_one_path(source) else source)]


def _matches(text: str) -> tuple[Path, list[Path]]:
    """What a path or a glob matches, and the part of it that is the same for every match."""
    try:
        path = Path(text).expanduser()
        if text and path.exists():
            return path, [path]
        root = next((part for part in path.parents if not _WILDCARD.search(str(part))), path)
        return root, sorted(root.glob(str(path.relative_to(root)))) if _WILDCARD.search(text) else []
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{text} cannot be read ({error}). Check the path.") from None


def _local(path: str) -> list[File]:
    if path == STANDARD_INPUT:
        return [File("standard input", path)]
    root, matches = _matches(path)
    if not matches:
        raise InputError(f"There is no file {path}. Check the path, and put one with spaces in quotes.")
    if matches == [root] and not root.is_dir():
        return [File(path, str(root))]

    from pyarrow.fs import LocalFileSystem

    markers = [marker for pattern in ("_delta_log", ".hoodie", "metadata/*") for marker in root.glob(pattern)]
    _refuse_lakes(path, [marker.relative_to(root).as_posix() for marker in markers])
    files = [match for match in matches if not match.is_dir()]
    for folder in filter(Path.is_dir, matches):
        files += [
            folder / name for name in _files_under(LocalFileSystem(), folder.resolve().as_posix(), path)
        ]
    names = _data(path, [file.relative_to(root).as_posix() for file in files])
    return [File(str(root / name), str(root / name)) for name in names]


def _remote(uri: str) -> list[File]:
    from pyarrow import fs

    name = without_secrets(uri).partition("?")[0]
    scheme, _, place = name.partition("://")
    keys, found, _ = uri.partition("://")[2].partition(f"@{place}")
    if found and re.search(r"[/?#\s]", keys):
        # Arrow would take a piece of the key for the bucket or the path, and send and print it as such.
        raise InputError(
            f"The keys for {name} hold a sign that must be escaped. Write a / as %2F, for example."
        )
    try:
        system, path = fs.FileSystem.from_uri(uri)
        root = str(PurePosixPath(path.partition("*")[0] + "*").parent) if "*" in path else path.rstrip("/")
        kind = system.get_file_info(root).type
    except (OSError, ImportError, ValueError, pa.ArrowException) as error:
        cause = str(error).replace(uri, name)
        raise InputError(f"{name} cannot be reached ({cause}). Check the address and the keys.") from None
    if isinstance(system, fs.LocalFileSystem):
        return _local(path)
    if kind == fs.FileType.NotFound:
        raise InputError(f"There is nothing at {name}. Check the bucket and the path.")
    if kind == fs.FileType.File:
        return [File(name, path, system)]

    names = _files_under(system, root, name)
    if "*" in path:
        _refuse_lakes(name, [each for each in names if each.count("/") == 1])
        steps = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*"}
        pattern = "".join(steps.get(part) or re.escape(part) for part in re.split(r"(\*\*/?|\*)", path))
        names = [each for each in names if re.fullmatch(pattern + "(/.*)?", f"{root}/{each}")]
    return [File(f"{scheme}://{root}/{each}", f"{root}/{each}", system) for each in _data(name, names)]


def _files_under(system: Any, folder: str, name: str) -> list[str]:
    from pyarrow.fs import FileSelector

    try:
        entries = system.get_file_info(FileSelector(folder, recursive=True))
    except OSError as error:
        raise InputError(f"{name} cannot be listed ({error}). Check its permissions.") from None
    return [entry.path.removeprefix(folder + "/") for entry in entries if entry.is_file]


def _refuse_lakes(folder: str, names: list[str]) -> None:
    for lake, marker in _LAKES.items():
        if any(map(marker.search, names)):
            raise InputError(
                f"{folder} holds a {lake} table, and reading its files would bring deleted rows back. "
                f"Open it with {lake}'s own library, and pass its Arrow dataset to alsobought.build."
            )


def _data(folder: str, names: list[str]) -> list[str]:
    """The files under a folder that hold data: not `_SUCCESS`, `_temporary/`, checksums or notes."""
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
