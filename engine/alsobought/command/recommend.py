from typing import TYPE_CHECKING, Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, OptionalSources, with_options
from alsobought.errors import SettingsError
from alsobought.options.reading import Reading
from alsobought.options.recommending import Filters, Lists, WithRecipe, require_one_list
from alsobought.options.running import Running
from alsobought.options.scale import Memory
from alsobought.options.settings import Support

if TYPE_CHECKING:
    from alsobought.recommending.serving.naming import Recommendation


@with_options(Lists, WithRecipe, Filters, Support, Reading, Running, Memory)
def recommend(
    sources: OptionalSources = None,
    output: Annotated[
        str | None,
        typer.Option("-o", "--output", metavar="FILE", help="Where to write: .parquet, .csv or .jsonl."),
    ] = None,
    customer: Annotated[
        str | None, typer.Option("--for", "--customer", metavar="ID", help="One customer, not all.")
    ] = None,
    cart: Annotated[
        str | None, typer.Option(metavar="A,B", help="The items in a cart, not a customer.")
    ] = None,
    table: Annotated[
        str | None, typer.Option("--table", metavar="TABLE", help="For --cart: a table, in place of the log.")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Make a list for every customer, for one, or for a cart.

    Example: alsobought recommend orders.csv -n 10 -o lists.csv
    """
    if bool(sources) == (table is not None) or (table is not None and cart is None):
        raise SettingsError("Give either a purchase log, or --table TABLE with --cart A,B.")
    require_one_list(customer, cart)
    if output is None and customer is None and cart is None:
        raise SettingsError("Give -o FILE for every customer's list, or --for ID or --cart A,B to see one.")
    source = sources if table is None else alsobought.load(table)
    items = None if cart is None else [item for item in cart.split(",") if item.strip()]

    if output is not None:
        rows = alsobought.recommend_into(output, source, customer=customer, cart=items, **options)
        if as_json:
            terminal.show_json({"output": output, "rows": rows})
        else:
            terminal.show(f"Wrote {output}: {rows:,} rows.")
        return
    recommender = alsobought.Recommender(source, **options)
    listed = recommender.for_cart(items or []) if customer is None else recommender.for_customer(customer)
    if as_json:
        terminal.show_json([row._asdict() for row in listed])
    elif listed:
        _show(listed)
    else:
        terminal.show("There is nothing to recommend: every item on offer was bought already.")


def _show(listed: "list[Recommendation]") -> None:
    terminal.show_columns(
        {"rank": str.rjust, "item": str.ljust, "score": str.rjust, "reason": str.ljust, "because": str.ljust},
        [
            (
                row.rank,
                terminal.named(row.item, row.item_label),
                f"{row.score:#.4g}",
                row.reason,
                "" if row.because is None else terminal.named(row.because, row.because_label),
            )
            for row in listed
        ],
    )
