from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, SavedTable

if TYPE_CHECKING:
    from alsobought.table import Neighbour, Table

SUGGESTIONS = 5
GROUPS_SEARCHED = 8  # for those: about two million rows, so that a large table still answers at once


def similar(
    table: SavedTable,
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="One item id, or several.")],
    n: Annotated[
        int, typer.Option("-n", metavar="N", help="The most neighbours to show for each item.")
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """Show an item's neighbours, with their names.

    Example: alsobought similar table.parquet COF-01 -n 5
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
            if not as_json and (meant := ", ".join(islice(_resembling(table, item), SUGGESTIONS))):
                terminal.show(f"Did you mean {meant}?")
        elif not as_json:
            _show_list(rows)


def _resembling(table: "Table", typed: str) -> Iterator[str]:
    """The items that have this id in another case, or these words in their name."""
    import pyarrow.compute as pc

    typed = typed.casefold()
    for group in islice(table.groups(), GROUPS_SEARCHED):
        for first in group.filter(pc.field("rank") == 1).to_pylist():
            id, label = first["item"], first.get("item_label")
            if str(id).casefold() == typed or (label and typed in label.casefold()):
                yield terminal.named(id, label)


def _show_list(rows: "list[Neighbour]") -> None:
    first = rows[0]
    terminal.show(f"Related to {terminal.named(first.item, first.item_label)}")
    named = any(row.neighbour_label for row in rows)
    terminal.show_columns(
        {"rank": str.rjust, "neighbour": str.ljust, "score": str.rjust, "support": str.rjust}
        | {"name" if named else "": str.ljust},
        [
            (row.rank, row.neighbour, f"{row.score:#.6g}", row.support or "", row.neighbour_label or "")
            for row in rows
        ],
    )
