"""The `alsobought` command: a thin skin over the Python calls, with one file for each subcommand.

Those files import the engine inside their functions, so that `--help` waits for nothing.
"""

import atexit
import os
import signal
import sys
from io import TextIOWrapper
from threading import Timer
from typing import Annotated

import typer

import alsobought
from alsobought import workplace
from alsobought.command import terminal
from alsobought.command.build import build
from alsobought.command.demo import demo
from alsobought.command.doctor import doctor
from alsobought.command.embed import embed
from alsobought.command.evaluate import evaluate
from alsobought.command.explain import explain
from alsobought.command.flags import Sectioned
from alsobought.command.recommend import recommend
from alsobought.command.report import report
from alsobought.command.similar import similar
from alsobought.command.tune import tune
from alsobought.command.verify import verify
from alsobought.errors import AlsoboughtError, GuardError

GUARD_REFUSED = 3  # the exit status
PATIENCE = 1.0  # seconds for tidying up after Ctrl-C; a thread that is compiling cannot be stopped sooner

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for subcommand in demo, build, similar, explain, embed, recommend, evaluate, tune, report, verify, doctor:
    app.command(cls=Sectioned)(subcommand)


def _show_version(asked: bool) -> None:
    if asked:
        terminal.show(f"alsobought {alsobought.__version__}")
        raise typer.Exit


@app.callback()
def _alsobought(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a purchase log into a related-items table: for every item, what its buyers also bought.

    Example: alsobought build orders.csv -o table.parquet
    """


def run(arguments: list[str] | None = None) -> None:
    """Run the command, which always ends in `SystemExit`."""
    try:
        with terminal.showing_remarks():
            app(arguments, prog_name="alsobought")
    except AlsoboughtError as error:
        terminal.remark(f"Error: {error}")
        sys.exit(GUARD_REFUSED if isinstance(error, GuardError) else 1)
    except MemoryError:
        terminal.remark(
            "Error: out of memory. Lower -k, narrow the log with --since, or use a larger machine."
        )
    sys.exit(1)


def main() -> None:
    """The command as a process of its own.

    On a small log, taking Numba's and Arrow's modules apart at the end would take longer than the job, so it
    leaves without that. All output is flushed as it is printed.
    """
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        run()
    except SystemExit as ended:
        atexit.register(os._exit, int(ended.code or 0))


def _stop(number: int, frame: object) -> None:
    """Unwind, which removes unfinished output, but do not wait long."""
    status = 128 + number
    deadline = Timer(PATIENCE, _end_now, [status])
    deadline.daemon = True
    deadline.start()
    sys.exit(status)


def _end_now(status: int) -> None:
    """The unwinding is stuck, or a library has swallowed the exception that began it."""
    try:
        workplace.leave_all()
    finally:
        os._exit(status)
