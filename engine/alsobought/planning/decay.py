"""Weights that halve with age."""

import logging
from time import time

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.contract.arithmetic import where
from alsobought.days import DAY
from alsobought.errors import InputError
from alsobought.options.settings import SECONDS
from alsobought.planning.entries import reweighed
from alsobought.planning.powers import exp2
from alsobought.purchases import Newest, Times

YEAR = SECONDS["y"] * 10**6
VANISHED = 63  # half-lives after which the product of two weights is below the smallest score
FORGOTTEN = 450  # half-lives after which a purchase weighs nothing, since its square nears underflow


def decayed(matrices: list[Sparse], times: list[Times], newest: Newest, half_life: int) -> list[Sparse]:
    """Halve each weight for every half-life between the entry's latest purchase and the newest of all."""
    refuse_stray_date(times, newest, half_life)

    def aged(matrix: Sparse, times: Times) -> Sparse:
        def decay(weights: Array, piece: slice) -> Array:
            latest = times.moments.take(times.starts[1:][piece] - 1)
            ages = (newest.moment - latest).astype(np.float64) / float(half_life)
            return where(ages > FORGOTTEN, 0.0, weights * exp2(-ages))

        return reweighed(matrix, decay)

    if any(newest.moment - int(each.moments.min()) > FORGOTTEN * half_life for each in times):
        logging.getLogger("alsobought").info("Purchases over %s half-lives old weigh nothing.", FORGOTTEN)
    return [aged(matrix, each) for matrix, each in zip(matrices, times, strict=True)]


def refuse_stray_date(times: list[Times], newest: Newest, half_life: int = 0) -> None:
    """Ages count back from the newest purchase, so one wrong date would make all the others ancient."""
    earlier = [each.moments[each.moments < newest.moment - DAY] for each in times]
    gap = newest.moment - max((int(each.max()) for each in earlier if len(each)), default=newest.moment)
    if newest.moment > time() * 10**6 + YEAR:
        fault = "lies in the future"
    elif gap > max(YEAR, VANISHED * half_life):
        fault = f"is {gap // DAY:,} days after the rest of the log"
    else:
        return
    day = np.datetime64(newest.moment, "us").astype("datetime64[D]")
    raise InputError(
        f"{newest.place}: the date {day} {fault}, and every purchase's age would be counted from it. "
        "Correct it, or leave it out with --until."
    )
