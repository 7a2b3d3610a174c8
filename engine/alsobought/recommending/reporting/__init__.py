"""A table, and perhaps its evaluation, as one page that needs no other file."""

import json
import os
from importlib.resources import files

from alsobought.options.declaring import require_count
from alsobought.options.recommending import ITEMS_SHOWN
from alsobought.output import Output
from alsobought.recommending.judging.evaluation import Evaluation
from alsobought.recommending.recipe import files_among
from alsobought.recommending.reporting.survey import Survey
from alsobought.table import Table, load


def report(
    table: Table | str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    evaluation: Evaluation | str | os.PathLike[str] | None = None,
    items: int = ITEMS_SHOWN,
) -> None:
    """Write a page on which to search a table, walk its lists, and see its coverage, scores and support.

    The figures are of the whole table. The lists shown are those of the `items` best-supported items.
    The `evaluation` must be of the table's log and settings.
    """
    target, survey = Output(output, [".html", ".htm"]), Survey(require_count("items", items))
    table = table if isinstance(table, Table) else load(table)
    target.keep_apart_from([*table.files, *files_among(evaluation)])
    if not isinstance(evaluation, Evaluation | None):
        evaluation = Evaluation.load(evaluation)
    evaluation = evaluation and evaluation.beside(table.provenance)
    for group in table.groups() if len(table) else [table.to_arrow()]:
        survey.add(group)
    facts = survey.facts() | {
        "settings": table.provenance.settings,
        "evaluation": evaluation and evaluation.as_dict(),
    }
    # In JSON, "<" stands only inside strings. Escaped, no id or label can end the script element.
    data = json.dumps(facts, separators=(",", ":")).replace("<", "\\u003c")
    page = files(__package__).joinpath("page.html").read_text("utf-8")
    target.write_text(page.replace("{{facts}}", data))
