"""Medians, spreads, and ratios against their targets."""

from dataclasses import dataclass
from statistics import median
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.table import Table

OURS = "everystep"
UNITS = {
    "many": "steps/s",
    "chain": "steps/s",
    "request": "ms",
    "fanout": "children/s",
    "replay": "steps/s",
    "transactions": "steps/s",
}


@dataclass(frozen=True)
class Comparison:
    """Each target bounds our figure divided by the best rival's: from above for times."""

    contenders: tuple[str, ...]
    rivals: tuple[str, ...]
    targets: dict[str, float | None]
    ours: str = OURS


COMPARISONS = {
    "floor": Comparison(
        (OURS, "floor"), ("floor",), {"many": 0.80, "chain": 0.85, "request": 1.4, "replay": 0.40}
    ),
    "peers": Comparison(
        (OURS, "dbos", "absurd", "floor"),
        ("dbos", "absurd"),
        {"many": 25, "chain": 2, "request": 0.4, "fanout": 35, "replay": 3, "transactions": 2},
    ),
    "encryption": Comparison(
        ("encrypted", OURS), (OURS,), dict.fromkeys(UNITS) | {"many": 0.85}, ours="encrypted"
    ),
}


def summarize(
    comparison: Comparison, workload: str, samples: dict[str, list[float]]
) -> dict[str, Any]:
    """One workload's figures, with a ratio if both we and a rival were measured."""
    medians = {name: median(values) for name, values in samples.items() if values}
    figures = {name: {"median": medians[name], "rounds": samples[name]} for name in medians}
    summary: dict[str, Any] = {"unit": UNITS[workload], "figures": figures}
    rivals = [name for name in comparison.rivals if name in medians]
    if rivals and comparison.ours in medians:
        is_time = UNITS[workload] == "ms"
        best = (min if is_time else max)(rivals, key=medians.__getitem__)
        ratio, target = medians[comparison.ours] / medians[best], comparison.targets[workload]
        met = None if target is None else ratio <= target if is_time else ratio >= target
        summary |= {"against": best, "ratio": ratio, "target": target, "met": met}
    return summary


def table(contenders: list[str], summaries: dict[str, dict[str, Any]]) -> Table:
    result = Table("workload", box=SIMPLE_HEAD, caption="Median, and lowest-highest of the rounds")
    for heading in (*contenders, "ratio", "target"):
        result.add_column(heading, justify="right")
    for workload, summary in summaries.items():
        cells = [_figure(summary["figures"].get(name)) for name in contenders]
        if "ratio" in summary:
            bound = "<=" if summary["unit"] == "ms" else ">="
            cells.append(f"{summary['ratio']:.2f}\nx {summary['against']}")
            if summary["target"] is not None:
                met = "met" if summary["met"] else "MISSED"
                cells.append(f"{bound} {summary['target']}\n{met}")
        result.add_row(f"{workload}\n{summary['unit']}", *cells)
    return result


def _figure(figure: dict[str, Any] | None) -> str:
    if figure is None:
        return "-"
    low, high = min(figure["rounds"]), max(figure["rounds"])
    return f"{_number(figure['median'])}\n{_number(low)}-{_number(high)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
