"""All that a back end knows of the engine: a Job goes in, and Blocks of rows come out."""

from alsobought.contract.forms import SLACK, SMALLEST_SCORE, Form
from alsobought.contract.job import Backend, Block, Groups, Job, Windows
from alsobought.contract.sparse import Sparse
from alsobought.contract.transfers import Array, Copiers, Namespace, to_host, transferred

__all__ = [
    "SLACK",
    "SMALLEST_SCORE",
    "Array",
    "Backend",
    "Block",
    "Copiers",
    "Form",
    "Groups",
    "Job",
    "Namespace",
    "Sparse",
    "Windows",
    "to_host",
    "transferred",
]
