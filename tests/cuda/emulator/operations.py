"""The operations of CuPy's that the engine may use, each with trials on awkward values.

The stand-in computes with NumPy, so it refuses every operation that is not named here, and on a card
`test_operations.py` holds each trial to NumPy's bits. To use another operation, add it with its trials.
A trial takes the function and the samples, on the host or on the device.
"""

from types import SimpleNamespace

import numpy as np


def samples(xp):
    rng, size = np.random.default_rng(0), 3000
    edges = [0.0, -0.0, 0.5, 1.5, 2.5, -0.5, 5e-324, 2.0**-1022, 2.0**-127, 2.0**128, 1.7e308, 1 + 2.0**-52]
    wide = np.ldexp(rng.normal(size=size), rng.integers(-1070, 1000, size))
    wide[: len(edges)] = edges
    longs = rng.integers(-(2**62), 2**62, size) >> rng.integers(0, 62, size)
    arrays = {
        "wide": wide,  # over all of float64
        "near": rng.normal(size=size) * 100,
        "odd": np.where(np.arange(size) == 1717, np.nan, np.where(np.arange(size) == 9, np.inf, wide)),
        "floats": np.ldexp(1 + rng.random(size), rng.integers(-126, 127, size)).astype(np.float32),
        "longs": longs,
        "bits": longs.view(np.uint64),
        "ints": rng.integers(-(2**31), 2**31, size).astype(np.int32),
        "shifts": rng.integers(-1200, 1200, size).astype(np.int32),
        "places": rng.integers(0, 50, size).astype(np.int32),  # with many repeats
        "counts": rng.integers(1, 50, size),
        "ascending": np.sort(rng.integers(0, 50, size)),
        "flags": rng.random(size) < 0.5,
    }
    return SimpleNamespace(xp=xp, **{name: xp.asarray(array) for name, array in arrays.items()})


def _on(*names, **options):
    """A trial on each of these samples."""
    return lambda f, s: [f(getattr(s, name), **options) for name in names]


def _arithmetic(f, s):
    return (
        f(s.wide, s.near),
        f(s.near, s.near[::-1]),
        f(s.wide, 0.1),
        f(0.1, s.wide),
        f(s.counts, s.places + 1),
    )


def _comparison(f, s):
    pairs = (s.odd, s.wide), (s.wide, 0.0), (s.longs, s.longs + 1), (s.places, 7), (s.floats, s.floats[::-1])
    return [f(*pair) for pair in pairs]


def _bitwise(f, s):
    return f(s.longs, s.ints), f(s.longs, 2**32 - 1), f(s.flags, s.flags[::-1])


def _scatter(f, s):
    totals = s.xp.zeros(50, np.uint64)
    f(totals, s.places, s.bits)
    f(totals, s.places, np.uint64(1))
    return totals


def _casts(f, s):
    """A float is made an integer only where it fits, and a float32 only where it is normal."""
    return (
        *(f(each, np.float64) for each in (s.longs, s.bits, s.ints, s.floats)),
        *(f(s.longs, kind) for kind in (np.int32, np.int16, np.uint8)),
        f(s.near, np.float32),
        f(s.near, np.int32),
        f(abs(s.near) * 2.0**54, np.uint64),
        f(s.ints, np.int64),
        f(s.ints, np.float32),
    )


def _running_totals(f, s):
    totals = s.xp.zeros(len(s.ints) + 1, np.int64)
    f(s.ints, dtype=np.int64, out=totals[1:])
    return totals, f(s.flags), f(s.longs)


def _searches(f, s):
    edges = s.xp.sort(s.near[:31])
    pairs = (s.ascending, s.counts), (edges, s.near), (edges[:0], s.near)
    return [f(*pair, side=side) for pair in pairs for side in ("left", "right")]


TRIALS = {
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "maximum", "minimum"], _arithmetic),
    **dict.fromkeys(["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"], _comparison),
    **dict.fromkeys(["bitwise_and", "bitwise_or"], _bitwise),
    **dict.fromkeys(["floor_divide", "remainder"], lambda f, s: (f(s.longs, s.counts), f(s.shifts, 2))),
    **dict.fromkeys(["left_shift", "right_shift"], lambda f, s: f(s.longs, 32)),
    **dict.fromkeys(["abs", "absolute", "negative", "square"], _on("wide", "longs")),
    **dict.fromkeys(["rint", "ceil", "frexp"], _on("wide", "near")),
    **dict.fromkeys(["isfinite", "isinf", "isnan"], _on("odd")),
    **dict.fromkeys(["max", "min"], _on("wide", "odd", "floats", "longs", "bits", "flags")),
    **dict.fromkeys(["argmax", "argmin"], _on("wide", "counts", "flags")),
    **dict.fromkeys(["all", "any", "count_nonzero", "flatnonzero", "invert"], _on("flags")),
    **dict.fromkeys(["add.at", "maximum.at"], _scatter),
    "sign": _on("near"),
    "sqrt": lambda f, s: f(abs(s.wide)),
    "ldexp": lambda f, s: (f(s.wide, s.shifts), f(s.near, s.shifts)),
    "astype": _casts,
    "where": lambda f, s: (
        f(s.flags, s.wide, 0.1),
        f(s.flags, np.inf, s.wide),
        f(s.flags, s.longs, -(2**63)),
    ),
    "sum": lambda f, s: (f(s.flags), f(s.longs), f(s.flags.reshape(3, -1), axis=1), f(s.ints * 1.0)),
    "cumsum": _running_totals,
    "diff": _on("longs"),
    "bincount": _on("places", "counts", minlength=70),
    "sort": lambda f, s: (f(s.longs), f(s.near), f(s.longs.reshape(30, -1), axis=1)),
    "argsort": lambda f, s: [
        f(each, kind="stable") for each in (s.counts, s.near, s.places.astype(np.int16))
    ],
    "searchsorted": _searches,
    "isin": lambda f, s: f(s.counts, s.ascending[:1000]),
    "take": lambda f, s: (
        f(s.wide, s.places),
        f(s.longs, s.counts),
        f(s.wide.reshape(2, -1), s.places, axis=1),
    ),
    # Sums of products differ in their last bits, so they only propose pairs. Whole ones are exact.
    "matmul": lambda f, s: f(*(s.places.astype(np.float32).reshape(shape) for shape in ((30, -1), (-1, 30)))),
}

# These only make, move or reinterpret values.
MOVES = {
    *("arange", "array", "asarray", "empty", "full", "ones", "zeros"),
    *(
        "ascontiguousarray",
        "broadcast_to",
        "concatenate",
        "copy",
        "item",
        "ravel",
        "reshape",
        "tolist",
        "view",
    ),
}
