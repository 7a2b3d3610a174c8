"""Speed against recall: a panel for each set of vectors with several targets, and one for all purchases."""

from pathlib import Path
from typing import Any

COLOURS = ["#1f6feb", "#d1690b", "#6e7781"]  # one for each k


def draw(results: dict[str, dict[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    panels: dict[str, list[tuple[str, str, list[dict[str, Any]]]]] = {}
    for name, cases in results.items():
        for k, case in cases.items():
            rival, *ours = case["records"]
            gains = [each | {"gain": rival["seconds"] / each["seconds"]} for each in ours]
            if rival["tool"] == "exact":
                panels.setdefault("purchases: speed over --method exact", []).append((name, k, gains))
            elif len(gains) > 1:
                panels.setdefault(f"{name}: speed over IndexFlatIP", []).append(("", k, gains))
    if not panels:
        return

    ks = sorted({k for lines in panels.values() for _, k, _ in lines}, key=int)
    figure = Figure(figsize=(4.4 * len(panels), 4.2), layout="constrained")
    handles = {}
    for panel, (title, lines) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for name, k, records in lines:
            colour = COLOURS[ks.index(k) % len(COLOURS)]
            for tool, style in {"faiss": "o-", "exact": "s"}.items():
                if points := [(each["recall"], each["gain"]) for each in records if each["tool"] == tool]:
                    [handles[f"{tool}, k = {k}"]] = panel.plot(
                        *zip(*points, strict=True), style, color=colour
                    )
                    panel.annotate(name, points[0], (5, 3), textcoords="offset points", fontsize=8)
        panel.axhline(1, color="black", linewidth=0.8)
        panel.set(xlabel="true recall", yscale="log")
        panel.set_title(title, fontsize=10)
        panel.margins(x=0.25 if lines[0][0] else 0.05, y=0.1)  # room for names
        panel.locator_params(axis="x", nbins=5)
        low, high = panel.get_ylim()
        ticks = [step * 10.0**power for power in range(-3, 3) for step in (1, 2, 5)]
        panel.set_yticks([tick for tick in ticks if low <= tick <= high])
        panel.yaxis.set(major_formatter=StrMethodFormatter("{x:g}x"), minor_formatter=NullFormatter())
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=len(handles), frameon=False)
    figure.savefig(path, dpi=110)
