"""Draws `python -m benchmarks peers --json`: `python -m benchmarks.plot peers.json peers.png`."""

import json
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.report import OURS

_LABELS = {OURS: "everystep", "dbos": "DBOS", "absurd": "Absurd", "floor": "bare asyncpg"}
_COLOURS = {OURS: "#2563eb", "floor": "#d1d5db"}


def draw(workloads: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for axes, (name, summary) in zip(figure.subplots(2, 3).flat, workloads.items(), strict=True):
        medians = {each: found["median"] for each, found in summary["figures"].items()}
        colours = [_COLOURS.get(each, "#6b7280") for each in medians]
        bars = axes.barh([_LABELS[each] for each in medians], medians.values(), color=colours)
        places = 1 if summary["unit"] == "ms" else 0
        axes.bar_label(bars, [f"{each:,.{places}f}" for each in medians.values()], padding=3)
        better = " (less is better)" if summary["unit"] == "ms" else ""
        axes.set_title(f"{name}, {summary['unit']}{better}", loc="left", fontsize=11)
        axes.set(xticks=[], xlim=(0, 1.3 * max(medians.values())), ylim=(3.5, -0.5))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


if __name__ == "__main__":
    draw(json.loads(Path(sys.argv[1]).read_text())["workloads"]).savefig(sys.argv[2], dpi=110)
