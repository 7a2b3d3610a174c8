"""The constants that came from measurement. They choose between ways that all give the same table."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # What things cost, in counter updates.
    stripe_cost: float = 5.0  # adding 512 bits of one history into the corner
    scoring_cost: float = 0.8  # scoring one column of the corner by a ratio
    visit_cost: float = 15.0  # finding a buyer's history
    entry_cost: float = 25.0  # choosing, sorting and writing one neighbour

    # What harvesting a heavy row costs, in the updates of a light one that are harvested in that time.
    scan_cost: float = 1 / 60  # a byte of counters
    band_cost: float = 80.0  # a band

    light_share: float = 0.5  # with weights, a light row's most updates for each column; never over 1
    stretches: int = 1024  # of columns with one bound: tighter ceilings against a table that leaves the cache
    corner_bytes: float = 6.0  # the most that bit sets may take for each purchase
    narrow_words: int = 2**16 - 1  # the longest tail that is stored in 16 bits; no more would fit
    long_history: int = 96  # longer ones are sorted, so that a row can stop early in them
    long_timeline: int = 512  # with windows, longer ones are sorted by time, and searched
    few_buyers: int = 16  # rows with more gain too little by stopping early to look for the place
    band_growth: float = 1.3  # popularity's range within a band: tighter bounds against more of them
    first_band: int = 1024  # bands also end at this position and its doubles, to cut through ties
    sort_leaf: int = 96  # keys ranked all against all; more are partitioned first
    block_cost: float = 2e8  # a block's work: less overhead against prompter progress and Ctrl-C
    least_block_cost: float = 1e6  # below this, handing a block to a thread costs more than it evens out
    block_entries: int = 1 << 20  # a block's lists: less overhead against the memory of blocks that wait
    thread_share: int = 100_000  # purchases that are worth waking another thread for
