from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, with_options
from alsobought.command.similar import show_lists
from alsobought.errors import OutputError
from alsobought.options.running import Running
from alsobought.options.settings import Settings

SHOWN = ["COF-01", "CAM-01", "PHO-01"]


@with_options(Settings, Running)
def demo(
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="TABLE", help="Save the table.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option("--save-log", metavar="FILE", help="Save the shop's log as a new CSV file.")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Do the whole job on a generated shop.

    Example: alsobought demo --save-log orders.csv -o table.parquet
    """
    terminal.remark("This shop is generated: its customers, products and purchases are not real.")
    shop = alsobought.demo_shop()
    table = alsobought.build(shop, **options)
    if log is not None:
        _save_log(shop, log)
    if output is not None:
        table.save(output)
    terminal.remark(f"Built {len(table):,} rows.\n")
    show_lists(table, SHOWN, 5, as_json)
    terminal.remark("\nFor your own shop: alsobought build orders.csv -o table.parquet")


def _save_log(shop: Any, path: Path) -> None:
    """The name that the examples use may be a real shop's log, so nothing is ever replaced."""
    from pyarrow.csv import write_csv

    write_csv(shop, text := BytesIO())
    try:
        if path.is_file() and path.stat().st_size == text.tell() and path.read_bytes() == text.getvalue():
            return
        with path.open("xb") as file:
            file.write(text.getvalue())
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}. Give --save-log another name.") from error
