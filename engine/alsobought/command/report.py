from typing import Annotated

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, SavedTable
from alsobought.options.recommending import ITEMS_SHOWN


def report(
    table: SavedTable,
    output: Annotated[str, typer.Option("-o", "--output", metavar="FILE", help="Where to write the .html.")],
    evaluation: Annotated[
        str | None, typer.Option(metavar="FILE", help="What `evaluate -o` wrote, to be shown as a chart.")
    ] = None,
    items: Annotated[int, typer.Option(metavar="N", help="The most lists on the page.")] = ITEMS_SHOWN,
    as_json: AsJson = False,
) -> None:
    """Write one page on which to search a table and walk its lists.

    Example: alsobought report table.parquet -o report.html
    """
    alsobought.report(table, output, evaluation=evaluation, items=items)
    if as_json:
        terminal.show_json({"output": output})
    else:
        terminal.show(f"Wrote {output}. Open it in a browser.")
