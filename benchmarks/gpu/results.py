"""What each stage found, as a file for each, and as one table."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
RIVALS = {
    "best GPU baseline": ("cupy", "torch", "cuml"),
    "best CPU peer": ("peers",),
    "our CPU path": ("numba",),
}


@dataclass
class Result:
    stage: str
    status: str
    reason: str = ""
    records: list[dict[str, Any]] = field(default_factory=list)
    seconds: float | None = None  # that the stage took, if it came to an end

    def save(self, folder: Path) -> None:
        draft = folder / f"{self.stage}.draft"
        draft.write_text(json.dumps(asdict(self), indent=1) + "\n")
        draft.replace(draft.with_suffix(".json"))

    @classmethod
    def load(cls, folder: Path, stage: str) -> "Result":
        path = folder / f"{stage}.json"
        return cls(**json.loads(path.read_text())) if path.exists() else cls(stage, NOT_RUN, "not asked for")


def summary(results: list[Result], remarks: list[str]) -> str:
    lines = list(remarks)
    for result in results:
        took = "" if result.seconds is None else f" ({result.seconds:.0f} s)"
        lines.append(f"{result.stage:<10} {result.status}{took}{': ' * bool(result.reason)}{result.reason}")

    right = defaultdict(list)  # a wrong answer sets no bar
    for result in results:
        for record in result.records:
            if "seconds" in record and record["right"]:
                right[result.stage, record["data"], record["k"]].append(record)

    for (stage, *case), [ours, *_] in list(right.items()):
        if stage != "ours":
            continue
        lines.append(
            "{data}, k={k}, on {card}: {seconds:.4f} s, {without_copies:.4f} s without copies, "
            "{peak_device_bytes:,} bytes on the device".format(**ours)
        )
        for kind, stages in RIVALS.items():
            rivals = [record for rival in stages for record in right[rival, *case]]
            lines.append(f"    {kind}: {_beside(ours, rivals) if rivals else 'none ran'}")
    lines += [
        "{lines:,} lines, {run}: {whole_seconds:.2f} s on {backend}".format(**record)
        for result in results
        for record in result.records
        if "whole_seconds" in record
    ]
    return "".join(f"{line}\n" for line in lines)


def _beside(ours: dict[str, Any], rivals: list[dict[str, Any]]) -> str:
    best = min(rivals, key=lambda record: record["seconds"])
    sampled = f" (estimated from {best['sampled']:.0%} of its row blocks)" if best.get("sampled") else ""
    return (
        f"{best['tool']} {best['seconds']:.4f} s{sampled}, {best['seconds'] / ours['seconds']:.1f} times ours"
    )
