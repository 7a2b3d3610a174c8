from typing import Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, Sources, with_options
from alsobought.options.method import Embedding
from alsobought.options.reading import Reading
from alsobought.options.scale import Memory
from alsobought.options.settings import Support


@with_options(Embedding, Support, Reading, Memory)
def embed(
    sources: Sources,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="The .parquet file to write.")
    ],
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Write a dense vector for each item, for a vector database or `build --vectors`.

    Example: alsobought embed orders.csv -o vectors.parquet --dimensions 128
    """
    vectors = alsobought.embed(sources, output=output, **options)
    dimensions = vectors["vector"].type.list_size
    if as_json:
        terminal.show_json({"output": output, "items": len(vectors), "dimensions": dimensions})
    else:
        terminal.show(f"Wrote {output}: {dimensions:,} dimensions for each of {len(vectors):,} items.")
