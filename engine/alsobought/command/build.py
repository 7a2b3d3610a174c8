from dataclasses import asdict
from typing import Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, OptionalSources, with_options
from alsobought.options.method import Method
from alsobought.options.reading import Reading
from alsobought.options.running import Running
from alsobought.options.scale import Scale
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
Force = Annotated[
    bool, typer.Option("--force", help="Replace the old table even if its log was much larger.")
]


@with_options(Settings, Method, Reading, Running, Scale)
def build(
    output: Output,
    sources: OptionalSources = None,
    force: Force = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Build the related-items table of a purchase log, or of item vectors.

    Example: alsobought build orders.csv -o table.parquet --since 2024-01-01
    """
    with terminal.showing_progress() as progress:
        outcome = alsobought.build_into(output, sources or None, progress=progress, force=force, **options)
    if not outcome.rows:
        related = (
            "vectors have a cosine above 0" if "vectors" in options else "items have enough buyers in common"
        )
        terminal.remark(f"The table is empty: no two {related} under these settings.")
        if outcome.summary["per"] == "basket" and "user" in outcome.summary["columns"]:
            terminal.remark(
                "A pair needs two customers. If one id stands for all guests, name it in --missing."
            )
    if as_json:
        terminal.show_json(asdict(outcome))
    else:
        terminal.show(
            f"Wrote {outcome.output}: {outcome.rows:,} rows for {outcome.items_listed:,} items, "
            f"in {outcome.seconds:.1f} s."
        )
