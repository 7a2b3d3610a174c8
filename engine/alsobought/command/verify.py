from dataclasses import asdict
from typing import Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, OptionalSources, SavedTable, with_options
from alsobought.options.reading import Reading
from alsobought.options.scale import Memory

ITEMS_NAMED = 5


@with_options(Reading, Memory)
def verify(
    table: SavedTable,
    sources: OptionalSources = None,
    vectors: Annotated[str | None, typer.Option(metavar="FILE", help="The vectors, for their table.")] = None,
    candidates: Annotated[
        str | None, typer.Option(metavar="FILE", help="The build's --candidates, if it was not stored.")
    ] = None,
    only_items: Annotated[
        str | None, typer.Option(metavar="FILE", help="The build's --only-items, if it was not stored.")
    ] = None,
    sample: Annotated[
        int, typer.Option(metavar="N", help="Lists to recompute: best sellers, and a random draw.")
    ] = 200,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed draws other lists.")] = 0,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Check a table against its log, with the plain reference.

    Some lists are recomputed and compared to the bit. The log is read as the table says it was;
    a reading flag takes the place of the stored one.

    Example: alsobought verify table.parquet orders.csv --sample 1000
    """
    lists = {"candidates": candidates, "only_items": only_items}
    options |= {name: path for name, path in lists.items() if path is not None}
    verdict = alsobought.verify(table, sources or None, vectors=vectors, sample=sample, seed=seed, **options)
    if as_json:
        terminal.show_json({"verified": bool(verdict), **asdict(verdict)})
    elif verdict:
        found = (
            "are identical"
            if verdict.recall is None
            else f"have exact scores, at a recall of {verdict.recall:.3f}"
        )
        terminal.show(f"Verified: the input is the same, and all {verdict.checked:,} lists checked {found}.")
    else:
        if not verdict.same_purchases:
            terminal.show("Not verified: these are not the purchases that the table was built from.")
        if verdict.differing:
            some = ", ".join(map(repr, verdict.differing[:ITEMS_NAMED]))
            terminal.show(
                f"{len(verdict.differing):,} of {verdict.checked:,} lists differ, among them: {some}."
            )
        if not verdict.as_claimed:
            terminal.show(f"Their recall is {verdict.recall:.3f}, which is less than the table claims.")
        terminal.show("Give the log that the table was built from, or build the table again.")
    raise typer.Exit(0 if verdict else 1)
