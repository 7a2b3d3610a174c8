from typing import TYPE_CHECKING, Annotated

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, SavedTable

if TYPE_CHECKING:
    from alsobought.table import Neighbour, Table


def similar(
    table: SavedTable,
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="One item id, or several.")],
    n: Annotated[int, typer.Option("-n", help="The most neighbours to show for each item.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show an item's neighbours, with their names.

    Example: alsobought similar table.parquet 85123A -n 5
    """
    show_lists(alsobought.load(table), items, n, as_json)


def show_lists(table: "Table", items: list[str], n: int, as_json: bool) -> None:
    lists = [table.similar(item, n) for item in items]
    if as_json:
        terminal.show_json([row._asdict() for rows in lists for row in rows])
    for nth, (item, rows) in enumerate(zip(items, lists, strict=True)):
        if not as_json and nth:
            terminal.show()
        if not rows:
            tell = terminal.remark if as_json else terminal.show
            tell(
                f"{item!r} has no neighbours in this table: either it is not among the purchases "
                "(letter case matters), or no other item has enough buyers in common with it."
            )
        elif not as_json:
            _show_list(rows)


def _show_list(rows: "list[Neighbour]") -> None:
    first = rows[0]
    terminal.show(
        terminal.plain(f"Related to {first.item}" + (f" ({first.item_label})" if first.item_label else ""))
    )
    named = any(row.neighbour_label for row in rows)
    terminal.show_columns(
        {"rank": str.rjust, "neighbour": str.ljust, "score": str.rjust, "support": str.rjust}
        | {"name" if named else "": str.ljust},
        [
            (row.rank, row.neighbour, f"{row.score:#.6g}", row.support or "", row.neighbour_label or "")
            for row in rows
        ],
    )
