import json
from typing import Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, Sources, with_options
from alsobought.options.reading import Reading
from alsobought.options.recommending import Lists, Testing
from alsobought.options.running import Running
from alsobought.options.scale import Memory
from alsobought.options.settings import Support


@with_options(Lists, Testing, Support, Reading, Running, Memory)
def tune(
    sources: Sources,
    output: Annotated[str, typer.Option("-o", "--output", metavar="FILE", help="Where to write the .json.")],
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find a recipe for this shop, for `recommend` and `evaluate`.

    To evaluate the recipe fairly, give both commands the same --cutoff, --split, or --holdout and --seed.

    Example: alsobought tune orders.csv --goal discover -o recipe.json
    """
    recipe = alsobought.tune(sources, output=output, **options)
    if as_json:
        terminal.show_json(json.loads(recipe.to_json()))
    else:
        ranker = f"a ranker of {len(recipe.ranker)} weights" if recipe.ranker else "no ranker, as none helped"
        terminal.show(f"Wrote {output}: settings for the goal {recipe.goal}, and {ranker}.")
