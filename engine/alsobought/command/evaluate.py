from typing import TYPE_CHECKING, Annotated, Any

import typer

import alsobought
from alsobought.command import terminal
from alsobought.command.flags import AsJson, Sources, with_options
from alsobought.options.reading import Reading
from alsobought.options.recommending import Lists, Testing, WithRecipe
from alsobought.options.running import Running
from alsobought.options.scale import Memory
from alsobought.options.settings import Settings

if TYPE_CHECKING:
    from alsobought.recommending.judging.evaluation import Comparison

HEADINGS = "hits", "precision", "hit rate", "recall", "NDCG", "coverage", "to top 1%"


@with_options(Testing, Lists, WithRecipe, Settings, Reading, Running, Memory)
def evaluate(
    sources: Sources,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Also write the result, as .json.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="The most customers or baskets to test.")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Score the lists on later purchases, beside four baselines.

    The settings of `build` choose the table that is scored as a product page would use it.

    Example: alsobought evaluate orders.csv --cutoff 2024-11-01
    """
    evaluation = alsobought.evaluate(sources, sample=sample, output=output, **options)
    if as_json:
        terminal.show_json(evaluation.as_dict())
        return
    terminal.show(f"{evaluation.protocol}, with lists of {evaluation.n}. In brackets: 95% intervals.")
    for comparison in evaluation.comparisons.values():
        _show(comparison)
    for caveat in evaluation.caveats:
        terminal.show(f"\nNote: {caveat}")


def _show(comparison: "Comparison") -> None:
    terminal.show(f"\n{comparison.title} ({comparison.cases:,} cases)")
    rows = []
    for name, result in comparison.methods.items():
        metrics = result.precision, result.hit_rate, result.recall, result.ndcg
        means = (
            f"{each.value:.4f} [{each.low:.3f} {each.high:.3f}]".replace("[0", "[").replace(" 0.", " .")
            for each in metrics
        )
        rows.append((name, f"{result.hits:,}", *means, f"{result.coverage:.1%}", f"{result.top_share:.1%}"))
    terminal.show_columns({"": str.ljust} | dict.fromkeys(HEADINGS, str.rjust), rows)
    terminal.show(comparison.verdict)
