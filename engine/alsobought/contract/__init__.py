"""All that a back end knows of the engine: a Job goes in, and Blocks of rows come out."""

from alsobought.contract.forms import SLACK, SMALLEST_SCORE, Form
from alsobought.contract.job import Backend, Block, Groups, Job, Windows
from alsobought.contract.sparse import Array, Namespace, Sparse, to_host

__all__ = [
    "SLACK",
    "SMALLEST_SCORE",
    "Array",
    "Backend",
    "Block",
    "Form",
    "Groups",
    "Job",
    "Namespace",
    "Sparse",
    "Windows",
    "to_host",
]
