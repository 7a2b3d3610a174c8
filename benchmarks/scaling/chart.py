"""A column for each sweep: time above, and peak memory below."""

from pathlib import Path
from typing import Any

AXES = {
    "purchases": ("millions", "million lines"),
    "items": ("catalogue", "items"),
    "k": ("k", "k"),
    "threads": ("threads", "threads"),
    "workers": ("workers", "one-thread workers"),
}


def draw(runs: list[dict[str, Any]], title: str, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    sweeps = list(dict.fromkeys(run["sweep"] for run in runs))
    tools = list(dict.fromkeys(run["label"] for run in runs))
    figure = Figure(figsize=(max(3 * len(sweeps), 6), 5.5), layout="constrained")
    lines = {}
    grid = figure.subplots(2, len(sweeps), sharey="row", squeeze=False)
    for sweep, panels in zip(sweeps, grid.T, strict=True):
        name, label = AXES[sweep]
        ticks = sorted({run[name] for run in runs if run["sweep"] == sweep})
        for panel, (figure_name, unit) in zip(panels, [("seconds", 1), ("peak_bytes", 1e9)], strict=True):
            for nth, tool in enumerate(tools):
                own = [run for run in runs if (run["sweep"], run["label"]) == (sweep, tool)]
                points = [run[name] for run in own], [run[figure_name] / unit for run in own]
                (lines[tool],) = panel.loglog(*points, "o-", color=f"C{nth}")
            panel.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
            panel.set_xticks([], minor=True)
            panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_formatter("")
            panel.spines[["top", "right"]].set_visible(False)
            if sweep == sweeps[0]:
                panel.set_ylabel("seconds" if unit == 1 else "peak memory, GB")
        panels[1].set_xlabel(label)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False)
    figure.suptitle(title, fontsize=10)
    figure.savefig(path, dpi=110)
