"""A comparison's chart: a panel for each k, and in it a group of bars for each data set."""

from pathlib import Path
from typing import Any

from benchmarks.tools import OURS, PEERS

COLOURS = {OURS: "#1f6feb", **dict(zip(PEERS, ["#6e7781", "#9aa4af", "#c9d1d9"], strict=True))}


def draw(cases: list[dict[str, Any]], title: str, path: Path) -> None:
    """Times span three orders of magnitude, so each group is scaled to its slowest tool."""
    from matplotlib.figure import Figure

    ks = sorted({case["k"] for case in cases})
    figure = Figure(figsize=(max(5 * len(ks), 8), 1.4 + 0.8 * len(cases) / len(ks)), layout="constrained")
    for k, panel in zip(ks, figure.subplots(1, len(ks), sharey=True, squeeze=False)[0], strict=True):
        groups = [case for case in cases if case["k"] == k]
        for row, case in enumerate(groups):
            seconds = {tool: figures["seconds"] for tool, figures in case["tools"].items()}
            height = 0.84 / len(seconds)
            bars = panel.barh(
                [row - 0.42 + height * (nth + 0.5) for nth in range(len(seconds))],
                [each / max(seconds.values()) for each in seconds.values()],
                0.9 * height,
                color=[COLOURS[tool] for tool in seconds],
            )
            gain = f"   {case['ratio']:.1f}x" if "ratio" in case else ""
            labels = [f"{each:.3g} s{gain if tool == OURS else ''}" for tool, each in seconds.items()]
            panel.bar_label(bars, labels, padding=3, fontsize=8)
        panel.set_yticks(range(len(groups)), [case["data"] for case in groups])
        panel.set(title=f"k = {k}", xticks=[], xlim=(0, 1.2), ylim=(len(groups) - 0.5, -0.5))
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    figure.legend(bars, seconds, loc="outside lower center", ncols=len(seconds), frameon=False)
    figure.suptitle(
        f"Time for the exact cosine table, and the fastest peer's time over ours\n{title}", fontsize=10
    )
    figure.savefig(path, dpi=120)
