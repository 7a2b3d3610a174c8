"""The Job that computes a related-items table."""

import numpy as np

from alsobought.contract import Job, Namespace, Sparse
from alsobought.contract.forms import Ratio
from alsobought.options.settings import Settings
from alsobought.planning.fixed_point import to_fixed_point
from alsobought.purchases import Purchases


def plan(purchases: Purchases, settings: Settings, xp: Namespace = np) -> Job:
    """The job for a back end whose arrays are `xp`'s. Its rows and columns are `purchases.items`."""
    vectors = to_fixed_point(purchases.matrix.on(xp))
    items = vectors.matrix.width
    terms = xp.stack([xp.sqrt(vectors.squares), xp.zeros(items)])
    return Job(
        left=vectors.matrix,
        right=vectors.matrix,
        form=Ratio(),
        row_terms=xp.ascontiguousarray(terms.T),
        column_terms=terms,
        k=min(settings.k, max(items, 1)),
        min_support=min(settings.min_support or purchases.default_min_support, 2**31 - 1),
        exclusions=Sparse.identity(items, xp),
    )
