"""All that the command prints. Results go to standard output, and remarks to standard error.

Ids and labels are other people's text, so none of it is read as markup or reaches the terminal as a control.
"""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr
from time import monotonic
from typing import Any, TextIO, cast

from alsobought.addresses import without_secrets

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # with those that reverse text
BAR_AFTER = 0.5  # seconds of work before a bar is worth drawing
LINE_EVERY = 5.0  # seconds between lines of progress, where there is no terminal


def plain(text: object) -> str:
    """The text, with each control character spelled out."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def named(id: int | str, label: str | None) -> str:
    """An item's id, and its name if it has one."""
    return plain(f"{id} ({label})" if label else id)


def show(text: str = "") -> None:
    _print(text, sys.stdout)


def remark(text: str) -> None:
    _print(text, sys.stderr)


def show_json(value: Any) -> None:
    show(json.dumps(value, indent=2, default=str))


def show_columns(
    justified: Mapping[str, Callable[[str, int], str]], rows: Iterable[Sequence[object]]
) -> None:
    """A table under the given headings, each with `str.ljust` or `str.rjust`."""
    from rich.cells import cell_len

    lines = [[plain(cell) for cell in row] for row in (justified, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, justified.values(), widths, strict=True)
        show(
            "  ".join(
                justify(cell, width + len(cell) - cell_len(cell)) for cell, justify, width in cells
            ).rstrip()
        )


def _print(text: str, stream: TextIO) -> None:
    print("\n".join(map(plain, text.split("\n"))), file=stream, flush=True)


class _WithoutSecrets:
    """A stream that takes the secrets out of what is written to it, such as the parser's usage errors."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(without_secrets(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        remark(record.getMessage())


@contextmanager
def showing_remarks(level: int = logging.INFO) -> Iterator[None]:
    """Print what the engine logs, from `level` up. Meanwhile no secret reaches standard error."""
    log = logging.getLogger("alsobought")
    before = log.level, log.handlers
    log.setLevel(level)
    log.handlers = [_Remarks()]
    try:
        with redirect_stderr(cast(TextIO, _WithoutSecrets(sys.stderr))):
            yield
    finally:
        log.setLevel(before[0])
        log.handlers = before[1]


@contextmanager
def showing_progress() -> Iterator[Callable[[float], None]]:
    """A function that takes the share of the work that is done. Short work shows nothing."""
    on_terminal = sys.stderr.isatty()
    pause = BAR_AFTER if on_terminal else LINE_EVERY
    due = monotonic() + pause
    move_bar: Callable[[float], None] | None = None

    def advance(done: float) -> None:
        nonlocal due, move_bar
        if move_bar is not None:
            move_bar(done)
        elif monotonic() >= due and done < 1:
            due = monotonic() + pause
            if on_terminal:
                move_bar = stack.enter_context(_bar(done))
            else:
                remark(f"Counting: {int(100 * done)}% done")

    with ExitStack() as stack:
        yield advance


@contextmanager
def _bar(done: float) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Counting", total=1.0)
        bar.update(task, completed=done)
        yield lambda share: bar.update(task, completed=share)
