"""Everything that needs a card, in under eight minutes: tests, our timings, the baselines and the sanitizer.

Example: python -m benchmarks.gpu --data ../shared/data
"""

import os
import signal
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

from alsobought.machine import allowed_threads
from benchmarks import datasets
from benchmarks.gpu.cases import Setup
from benchmarks.gpu.results import FAILED, NOT_RUN, PASSED, Result, summary
from benchmarks.gpu.stages import STAGES, run_stage


def run_with_limit(stage: str, setup: Setup) -> Result:
    """A stage has a process group of its own, so that a hang or a crash costs that stage alone."""
    seconds = STAGES[stage].seconds
    Result(stage, FAILED, "it did not finish").save(setup.out)
    process = get_context("spawn").Process(target=run_stage, args=(stage, setup))
    process.start()
    try:
        process.join(seconds)
    finally:
        if (code := process.exitcode) is None and process.pid:
            process.kill()
            with suppress(ProcessLookupError):  # it may not have made its group yet
                os.killpg(process.pid, signal.SIGKILL)
            process.join()
    result = Result.load(setup.out, stage)
    if code != 0:
        result.status = FAILED
        result.reason = f"stopped after {seconds} s" if code is None else f"exit code {code}"
        result.save(setup.out)
    return result


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the folder of real data sets")
    parser.add_argument("--sets", nargs="+", choices=[*datasets.REAL, *datasets.GENERATED])
    parser.add_argument("-k", nargs="+", type=int, default=[100, 10])
    parser.add_argument("--threads", type=int, default=allowed_threads())
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: data/results/gpu")
    parser.add_argument("--rehearse", action="store_true", help="run it all on the CPU, to find mistakes")
    arguments = parser.parse_args()

    standard = ["ratings", "shop", "book_crossing"] if arguments.data else ["ratings", "shop"]
    setup = Setup(
        sets=arguments.sets or (["small"] if arguments.rehearse else standard),
        ks=arguments.k,
        data=arguments.data and arguments.data.resolve(),
        threads=arguments.threads,
        out=(
            arguments.out or datasets.CACHE / "results" / f"gpu{'-rehearsal' * arguments.rehearse}"
        ).resolve(),
        rehearsal=arguments.rehearse,
    )
    setup.out.mkdir(parents=True, exist_ok=True)
    statuses = {run_with_limit(stage, setup).status for stage in arguments.stages}

    text = summary([Result.load(setup.out, stage) for stage in STAGES], setup.rehearsal)
    (setup.out / "summary.txt").write_text(text)
    print(f"\n{text}The results are in {setup.out}")
    raise SystemExit(PASSED not in statuses or bool(statuses - {PASSED, NOT_RUN}))


if __name__ == "__main__":
    main()
