from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, Sources, with_options
from alsobought.options.reading import Reading
from alsobought.options.settings import Settings

if TYPE_CHECKING:
    from alsobought.explaining import Explanation


@with_options(Settings, Reading)
def explain(
    sources: Sources,
    first: Annotated[str, typer.Argument(metavar="A", help="The item whose list it is.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The item that is, or is not, in it.")],
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show why B is, or is not, in A's list. Give the flags that you gave `build`.

    Example: alsobought explain orders.csv COF-01 COF-02 --measure lift
    """
    why = alsobought.explain(sources, first, second, **options)
    if as_json:
        terminal.show_json(asdict(why) | {"listed": why.listed})
    else:
        for line in _lines(why):
            terminal.show(terminal.plain(line))


def _lines(why: "Explanation") -> list[str]:
    having = "Words of" if why.counted == "words" else "Buyers of"
    counts = {
        f"{having} {terminal.named(why.item, why.item_label)}": f"{why.item_buyers:,}",
        f"{having} {terminal.named(why.neighbour, why.neighbour_label)}": f"{why.neighbour_buyers:,}",
        f"{having} both": f"{why.shared_buyers:,}",
    }
    if why.support != why.shared_buyers:
        counts["  of whom in the time window"] = f"{why.support:,}"
    counts[f"Expected by chance, from {why.customers:,} {why.counted}"] = (
        f"{why.expected_if_independent:,.2f}"
    )
    if why.counted != "words":
        counts["  allowing for heavy buyers (E)"] = f"{why.expected_overlap:,.2f}"

    indent = " " * len(why.measure)
    verdict = f"{why.neighbour} is number {why.rank} in the list of {why.item}."
    if not why.listed:
        verdict = f"{why.neighbour} is not in the list of {why.item}: {'; '.join(why.kept_out_by)}."
    return [
        *(f"{number:>12}  {what}" for what, number in counts.items()),
        "",
        f"{why.measure} = {why.formula}",
        f"{indent} = {why.filled_in}",
        f"{indent} gives no score above 0" if why.score is None else f"{indent} = {why.score:.6g}",
        "",
        verdict,
    ]
