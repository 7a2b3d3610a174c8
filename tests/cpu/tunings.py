from alsobought_cpu.tuned.tuning import Tuning

# Thresholds that tiny inputs cross.
SMALL = Tuning(
    corner_bytes=0.0,
    scan_cost=0.2,
    band_cost=2.0,
    long_history=3,
    first_band=64,
    sort_leaf=4,
    block_cost=2000.0,
    thread_share=10,
)
