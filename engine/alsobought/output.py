"""Putting a result in its place without ever spoiling what is there."""

import errno
import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from alsobought.errors import OutputError
from alsobought.workplace import Taken, Workplace

HEAD_BYTES = 1 << 22  # of a file, in which to look for the mark of a result; a JSON result is far shorter
JSON_MARKS = {"recipe_format", "evaluation_format"}  # keys
REPORT_MARK = b'"items_with_list":'  # among the facts in the page


class Output:
    """Where a result will go. Making one checks the place, so that a mistake shows before the work."""

    when_full = "Free some space, or write to another disk"

    def __init__(self, path: str | os.PathLike[str], suffixes: Collection[str], mark: str = "") -> None:
        """The suffix "" stands for a folder. `mark` is a column or JSON key that only such a result has.

        A recipe, an evaluation and a report are known without one.
        """
        self._given, self._mark = os.fspath(path), mark
        self.suffix = "" if self._given.endswith(("/", os.sep)) else Path(path).suffix.lower()
        # A link stays, and what it points to is replaced.
        self._path = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's own may raise)
        self._workplace: Workplace | None = None
        with self.reporting():
            self._check_place(suffixes)

    def keep_apart_from(self, inputs: Iterable[Path]) -> None:
        """Refuse to replace an input, or any other file that is not an earlier result."""
        places = [place for place in (self._path, *self._path.parents) if place.exists()]
        for source in filter(os.path.exists, inputs):
            for place in filter(source.samefile, places):
                clash = "it is also an input" if place is self._path else f"it is inside the input {source}"
                raise self._refusal(f"{clash}. Choose another path.")
        with self.reporting():
            self._check_replaceable()

    @contextmanager
    def claimed(self) -> Iterator[Workplace]:
        """Keep other runs away. A claim within a claim is the same one."""
        if self._workplace is not None:
            yield self._workplace
            return
        with self.reporting():
            self._workplace = workplace = Workplace(self._path)
        try:
            yield workplace
        finally:
            self._workplace = None
            workplace.leave()

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """A path beside the target. What is written there takes the target's place, unless anything fails."""
        with self.claimed() as workplace, self.reporting():
            draft = workplace.scratch / "new"
            yield draft
            self._publish(draft, workplace)

    def write_text(self, text: str) -> None:
        with self.drafting() as draft:
            draft.write_text(text, encoding="utf-8")

    def _publish(self, draft: Path, workplace: Workplace) -> None:
        self._check_replaceable(draft)  # also if that was done before, as the work may have taken hours
        workplace.publish(draft)

    def _check_replaceable(self, draft: Path | None = None) -> None:
        """Only an empty file may be replaced, or an earlier result of the same kind as the draft."""
        if not self._path.is_file() or not self._path.stat().st_size:
            return
        found = self._marks_in(self._path)
        if not found or (draft and self.suffix == ".json" and found != self._marks_in(draft)):
            raise self._refusal(
                "it holds something other than an earlier result of this kind, which would be lost. "
                "Choose another name, or remove it first."
            )

    def _check_place(self, suffixes: Collection[str]) -> None:
        if self.suffix not in suffixes or self._given in ("", "-") or "://" in self._given:
            endings = " or ".join(", ".join(filter(None, suffixes)).rsplit(", ", 1))
            folder = ", or has no suffix for a folder" if "" in suffixes else ""
            raise self._refusal(f"give a local path that ends in {endings}{folder}.")
        if not self._path.parent.is_dir():
            raise self._refusal(f"there is no folder {self._path.parent}. Make it first.")
        if not os.access(self._path.parent, os.W_OK):
            raise self._refusal(f"the folder {self._path.parent} cannot be written to. Choose another.")
        if self._path.exists() and not (self._path.is_file() if self.suffix else self._path.is_dir()):
            kind = "a file" if self.suffix else "a folder, as a path with no suffix would be"
            raise self._refusal(f"it exists, and is not {kind}. Choose another name.")
        if os.path.ismount(self._path):
            raise self._refusal("it is a mount point, which cannot be replaced. Write into a mounted folder.")

    def _marks_in(self, path: Path) -> set[str]:
        """The marks of our results that a file bears."""
        marks = {self._mark} if self._mark else JSON_MARKS
        if self.suffix == ".parquet":
            from pyarrow import ArrowException
            from pyarrow.parquet import read_schema

            with suppress(ValueError, ArrowException):  # not Parquet
                return marks.intersection(read_schema(path).names)
            return set()
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if self.suffix == ".json":
            with suppress(ValueError, AttributeError, RecursionError):  # not one JSON object
                return marks.intersection(json.loads(head).keys())
            return set()
        if self.suffix in (".html", ".htm"):
            return {"report"} if REPORT_MARK in head else set()
        return {mark for mark in marks if f'"{mark}"'.encode() in head.partition(b"\n")[0]}

    def _refusal(self, why: str) -> OutputError:
        return OutputError(f"Cannot write {self._given}: {why}")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn the system's errors into ours."""
        try:
            yield
        except OutputError:
            raise
        except Taken as reason:
            raise self._refusal(str(reason)) from None
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            way_out = self.when_full if full else "Choose another place"
            raise self._refusal(f"{cause}. {way_out}. What was there is unchanged.") from error
