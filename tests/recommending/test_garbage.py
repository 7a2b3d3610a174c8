"""Arrays are freed as soon as they are dropped, without waiting for the collector of cycles."""

import gc

import numpy as np

import alsobought


def test_no_cycle_holds_an_array(log):
    def learn():
        alsobought.recommend(log, recipe=alsobought.tune(log))
        alsobought.evaluate(log)
        alsobought.embed(log)
        alsobought.build(log, per="basket")

    learn()  # importing and compiling leave cycles of their own
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        learn()
        gc.collect()
        held = sum(isinstance(each, np.ndarray) for each in gc.get_referents(*gc.garbage))
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert held == 0
