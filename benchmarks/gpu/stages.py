"""The stages. Each yields records, and raises `UnavailableError` if this machine cannot run it."""

import faulthandler
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple

from alsobought.errors import UnavailableError
from benchmarks.gpu import baselines, command, ours, peers, testing, vectors
from benchmarks.gpu.cases import Setup
from benchmarks.gpu.results import FAILED, NOT_RUN, PASSED, Result


class Stage(NamedTuple):
    run: Callable[[Setup], Iterator[dict[str, Any]]]
    seconds: int
    timed: bool = True  # and so it has the machine to itself


STAGES = {
    "data": Stage(Setup.prepare, 130, timed=False),
    "contract": Stage(testing.contract, 130, timed=False),
    "sanitizer": Stage(testing.sanitizer, 130, timed=False),
    "ours": Stage(ours.on_card, 60),
    "numba": Stage(ours.on_cpu, 80),
    "cupy": Stage(baselines.sparse_product, 50),
    "torch": Stage(baselines.dense_product, 50),
    "peers": Stage(peers.peers, 80),
    "command": Stage(command.whole_runs, 60),
    "vectors": Stage(vectors.vectors, 35),
    "cuml": Stage(baselines.nearest_neighbours, 40),
}


def rounds(chosen: list[str]) -> list[list[str]]:
    """The chosen stages in the order of running: all that time nothing at once, and then each of the rest."""
    stages = [stage for stage in STAGES if stage in chosen]
    untimed = [stage for stage in stages if not STAGES[stage].timed]
    return [untimed] * bool(untimed) + [[stage] for stage in stages if stage not in untimed]


def run_stage(stage: str, setup: Setup) -> None:
    """Run a stage in this process, which is its own. Each record is saved as soon as it is made."""
    os.setpgrp()
    with (setup.folder / f"{stage}.log").open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())  # for its own processes too
    faulthandler.enable()
    result, started = Result.load(setup.folder, stage), perf_counter()
    try:
        for record in STAGES[stage].run(setup):
            result.records.append(record)
            result.save(setup.folder)
            print(f"{stage}: {record}", flush=True)
    except UnavailableError as error:
        result.status, result.reason = NOT_RUN, str(error)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        result.reason = f"{error!r:.200}; see {stage}.log"
    else:
        result.status, result.reason = PASSED, ""
    if wrong := sum(not record["right"] for record in result.records):
        result.status, result.reason = FAILED, f"{wrong} of {len(result.records)} results are wrong"
    result.seconds = perf_counter() - started
    result.save(setup.folder)
