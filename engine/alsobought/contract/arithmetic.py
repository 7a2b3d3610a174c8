"""What a score form may call, besides `+ - * /`, comparisons and `np.sqrt`.

Each of these gives the same bits on every processor. They work on arrays here; a compiled back end
supplies its own scalar `where` and `frexp`, and compiles everything else from this source.
"""

import numpy as np

from alsobought.contract.sparse import Array


def where(condition: Array, then: Array, otherwise: Array) -> Array:
    return np.where(condition, then, otherwise)


def frexp(x: Array) -> tuple[Array, Array]:
    """The mantissa in [0.5, 1) and the exponent, as floats, of a positive, normal, finite number."""
    mantissa, exponent = np.frexp(x)
    return mantissa, exponent * 1.0
