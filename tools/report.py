"""Benchmark rows as Markdown tables, and the ratios as a plot."""

from collections.abc import Iterable
from pathlib import Path

from tools.timing import Comparison, Figure, spelled

_HEADERS = {
    Comparison: ["work", "beside", "ours", "theirs", "ratio", "floor", "aim"],
    Figure: ["work", "measured", "target"],
}


def print_rows(*groups: Iterable[Comparison | Figure]) -> list[Comparison | Figure]:
    """Print each group as a table, a row as soon as it is measured. Returns all the rows."""
    rows = []
    for group in groups:
        for number, row in enumerate(group):
            if not number:
                header = _HEADERS[type(row)]
                print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
            print(f"| {' | '.join(_cells(row))} |", flush=True)
            rows.append(row)
    return rows


def plot(rows: list[Comparison], path: Path) -> None:
    """Each ratio as a bar on a log scale, with its floor and aim."""
    from matplotlib.figure import Figure as Canvas

    rows = [row for row in reversed(rows) if row.floor or row.aim]
    figure = Canvas(figsize=(9, 0.5 * len(rows) + 1.1), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    bars = axes.barh(places, [row.ratio - 1 for row in rows], 0.6, left=1, color="#9cc3e6")
    for bar, row in zip(bars, rows, strict=True):
        end = max(row.ratio, row.aim or 0, row.floor or 0)
        axes.text(1.08 * end, bar.get_center()[1], _times(row.ratio), va="center", weight="bold")
    for name, colour in (("floor", "#1d232b"), ("aim", "#d9480f")):
        marks = [getattr(row, name) or float("nan") for row in rows]
        axes.plot(marks, places, "|", color=colour, markersize=17, markeredgewidth=2, label=name)
    axes.set_yticks(places, [f"{r.work}\nbeside {r.peer.split(' (')[0]}" for r in rows], size=8)
    axes.set(xscale="log", xlim=(1, 2 * max(row.ratio for row in rows)), xlabel="times as fast")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False, labelspacing=1.3)
    figure.savefig(path, dpi=100)


def _cells(row: Comparison | Figure) -> list[str]:
    if isinstance(row, Figure):
        return [row.work, row.value, row.target]
    targets = [f"{t:g}×{' (missed)' * (row.ratio < t)}" if t else "" for t in (row.floor, row.aim)]
    times = spelled(row.seconds), spelled(row.peer_seconds)
    return [row.work, row.peer, *times, f"**{_times(row.ratio)}**", *targets]


def _times(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 2 else 2}f}×"
