"""One build from Parquet to Parquet, as run in a process of its own."""

import logging
import warnings
from collections import deque
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.timing import best_time, peak_memory, timed


def ours(log: Path, output: Path, options: dict[str, Any]) -> dict[str, float]:
    """Counting begins when the back end is announced, and includes laying out and writing."""
    import psutil

    import alsobought

    moments, workers = {}, {}

    def note(record: logging.LogRecord) -> bool:
        if record.getMessage().startswith("Back end"):
            moments["announced"] = perf_counter()
        return False

    def progress(done: float) -> None:
        moments["counted"] = perf_counter()
        workers.update({child.pid: peak_memory(child.pid) for child in psutil.Process().children()})

    logging.getLogger("alsobought").setLevel(logging.INFO)
    logging.getLogger("alsobought").addFilter(note)
    started = perf_counter()
    outcome = alsobought.build_into(output, log, progress=progress, **options)
    return {
        "seconds": perf_counter() - started,
        "counting_seconds": moments["counted"] - moments["announced"],
        "peak_bytes": peak_memory() + sum(workers.values()),
        "rows": outcome.rows,
        **{name: outcome.summary[name] for name in ("customers", "items", "pairs")},
    }


def peer(name: str, log: Path, output: Path, k: int, threads: int) -> dict[str, float]:
    import pyarrow.parquet as pq

    from benchmarks import with_pandas

    warnings.simplefilter("ignore")  # implicit warns about its own conversions
    seconds, _ = timed(
        lambda: with_pandas.main(name, str(log), str(output), str(k), str(threads), "user", "item")
    )
    return {"seconds": seconds, "peak_bytes": peak_memory(), "rows": pq.read_metadata(output).num_rows}


def computing(log: Path, options: dict[str, Any]) -> dict[str, float]:
    """From the prepared job to its blocks, with no reading and no writing. The better of two runs."""
    from alsobought.counting import Request, prepare

    prepared = prepare(Request.of(log, options))
    job = prepared.plan(prepared.choice.backend.xp)
    return {"computing_seconds": best_time(lambda: deque(prepared.choice.backend.run(job), 0))}


def verified(log: Path, output: Path) -> dict[str, float]:
    import alsobought

    started = perf_counter()
    verdict = alsobought.verify(output, log)
    return {
        "verified": bool(verdict),
        "verify_seconds": perf_counter() - started,
        "verify_bytes": peak_memory(),
    }
