from dataclasses import asdict
from typing import Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, Sources, with_options
from alsobought.options.reading import Reading
from alsobought.options.running import Running
from alsobought.options.settings import Settings

Output = Annotated[
    str,
    typer.Option(
        "-o",
        "--output",
        metavar="TABLE",
        help="Where to write: .parquet, .csv, .jsonl, or no suffix for a folder of Parquet parts.",
    ),
]


@with_options(Settings, Reading, Running)
def build(sources: Sources, output: Output, as_json: AsJson = False, **options: Any) -> None:
    """Build the related-items table of a purchase log.

    Example: alsobought build orders.csv -o table.parquet --since 2024-01-01
    """
    with terminal.showing_progress() as progress:
        outcome = alsobought.build_into(output, sources, progress=progress, **options)
    if not outcome.rows:
        terminal.remark("The table is empty: no two items have enough buyers in common under these settings.")
    if as_json:
        terminal.show_json(asdict(outcome))
    else:
        terminal.show(
            f"Wrote {outcome.output}: {outcome.rows:,} rows for {outcome.items_listed:,} items, "
            f"in {outcome.seconds:.1f} s."
        )
