"""Everything that needs a card, in under ten minutes: tests, the sanitizer, our timings and the baselines.

Example: python -m benchmarks.gpu --data ../shared/data
"""

import os
import signal
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from alsobought.machine import allowed_threads
from benchmarks import datasets
from benchmarks.gpu.archive import REHEARSAL, Archive
from benchmarks.gpu.cases import REHEARSAL_SETS, STANDARD_SETS, Setup, data_set
from benchmarks.gpu.results import FAILED, NOT_RUN, PASSED, Result, summary
from benchmarks.gpu.stages import STAGES, rounds, run_stage

SAVING_SECONDS = 2.0  # the most that is lost if the check itself is killed
EMULATED = 5  # times as long may a stage take in a rehearsal


def run_round(stages: list[str], setup: Setup, archive: Archive) -> list[Result]:
    """Run some stages side by side. Each has a process group, so that a hang or a crash costs it alone."""
    processes = {
        stage: get_context("spawn").Process(target=run_stage, args=(stage, setup)) for stage in stages
    }
    limits = {stage: STAGES[stage].seconds * setup.patience for stage in stages}
    started = monotonic()

    def within_limit(stage: str) -> bool:
        return processes[stage].is_alive() and monotonic() - started < limits[stage]

    try:
        for stage, process in processes.items():
            Result(stage, FAILED, "it did not finish").save(setup.folder)
            process.start()
        while running := [processes[stage].sentinel for stage in stages if within_limit(stage)]:
            archive.save(report(setup))
            wait(running, SAVING_SECONDS)
    finally:
        codes = {stage: process.exitcode for stage, process in processes.items()}
        for process in processes.values():
            if process.is_alive():
                process.kill()
                with suppress(ProcessLookupError):  # it may not have made its group yet
                    os.killpg(process.pid, signal.SIGKILL)
                process.join()

    results = [Result.load(setup.folder, stage) for stage in stages]
    for result in results:
        if (code := codes[result.stage]) != 0:
            result.status = FAILED
            result.reason = f"stopped after {limits[result.stage]} s" if code is None else f"exit code {code}"
            result.save(setup.folder)
    return results


def report(setup: Setup) -> str:
    remarks = [REHEARSAL] * setup.rehearsal
    remarks += [f"{name} is skipped: --data gives no {datasets.REAL[name][0]}." for name in setup.missing]
    return summary([Result.load(setup.folder, stage) for stage in STAGES], remarks)


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the folder of real data sets")
    parser.add_argument("--sets", nargs="+", type=data_set, help="shop-200m is a shop of 200 million lines")
    parser.add_argument("-k", nargs="+", type=int, default=[100, 10])
    parser.add_argument("--threads", type=int, default=allowed_threads())
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: data/results/gpu")
    parser.add_argument(
        "--patience", type=int, default=1, metavar="N", help="allow each stage N times as long"
    )
    parser.add_argument("--rehearse", action="store_true", help="run it all on the CPU, to find mistakes")
    arguments = parser.parse_args()
    out = arguments.out or datasets.CACHE / "results" / f"gpu{'-rehearsal' * arguments.rehearse}"

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the stages too
    with TemporaryDirectory() as folder:
        setup = Setup(
            sets=arguments.sets or (REHEARSAL_SETS if arguments.rehearse else STANDARD_SETS),
            ks=arguments.k,
            data=arguments.data and arguments.data.resolve(),
            threads=arguments.threads,
            folder=Path(folder),
            rehearsal=arguments.rehearse,
            patience=arguments.patience * (EMULATED if arguments.rehearse else 1),
        )
        archive = Archive(setup.folder, out, setup.rehearsal)
        try:
            results = [each for some in rounds(arguments.stages) for each in run_round(some, setup, archive)]
        finally:
            archive.save(text := report(setup))
            print(f"\n{text}The results are in {archive.path}")
    statuses = {result.status for result in results}
    raise SystemExit(PASSED not in statuses or bool(statuses - {PASSED, NOT_RUN}))


if __name__ == "__main__":
    main()
