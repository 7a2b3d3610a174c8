"""Tunings that send small inputs down each of the tuned path's ways."""

from alsobought_cpu.tuned.tuning import Tuning

SMALL = Tuning(
    corner_bytes=0.0,
    scan_cost=0.2,
    band_cost=2.0,
    light_share=1.0,
    stretches=4,
    long_history=3,
    long_timeline=6,
    first_band=64,
    sort_leaf=4,
    block_cost=2000.0,
    least_block_cost=0.0,
    thread_share=10,
)

FORCED = {
    "default": Tuning(),
    "all corner": SMALL._replace(corner_bytes=1e6, stripe_cost=0.0, scoring_cost=0.0, stretches=1024),
    "all scanned": SMALL._replace(scan_cost=0.0, band_cost=0.0, light_share=0.0),
    "all streamed": SMALL._replace(band_cost=1e5, stretches=64),
    "always looks ahead": SMALL._replace(few_buyers=10**6, long_history=0),
}
FORCED["32-bit words"] = SMALL._replace(narrow_words=0)
FORCED["32-bit corner"] = FORCED["all corner"]._replace(narrow_words=0)
