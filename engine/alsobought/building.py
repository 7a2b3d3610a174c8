"""From a source to a table: read, plan, run, and keep or write the blocks."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from alsobought import backends
from alsobought.contract import Block
from alsobought.errors import InputError
from alsobought.options.declaring import sort_keywords
from alsobought.options.reading import Reading
from alsobought.options.running import Running
from alsobought.options.settings import Settings
from alsobought.planning import plan
from alsobought.purchases import Purchases
from alsobought.reading import read
from alsobought.table import Table
from alsobought.table.computed import Computed

Progress = Callable[[float], None]

log = logging.getLogger("alsobought")


def build(source: Any, *, progress: Progress | None = None, **options: Any) -> Table:
    """The related-items table of a log, a data frame, a sparse customers x items matrix, or `Purchases`."""
    reading, settings, running = sort_keywords(options, Reading, Settings, Running)
    purchases = source if isinstance(source, Purchases) else read(source, **reading)
    s, r = Settings(**settings), Running(**running)
    with backends.run(backends.choose(r), r, lambda xp: plan(purchases, s, xp)) as (_, blocks):
        return Table(Computed(purchases, s, blocks))
