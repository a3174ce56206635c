"""The plot of a trade-off study."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wold_index.pictures.plots import (
    COLOURS,
    FAINT,
    by_value,
    colours_of,
    label,
    logarithmic,
    name_rows,
    new_figure,
)
from wold_index.ranking.options import DEFAULT_CANDIDATES

Series = dict[str, dict[str, np.ndarray]]


def draw(tables: dict[str, pa.Table]) -> Figure:
    backends, finals = by_value(tables["backends"], "backend"), tables.get("candidates")
    layout = ["rb", "rs"] if finals is None else ["rb", "rs", "qt", "qt"]
    with new_figure(11.5, 2.1 * len(layout)) as figure:
        axes = figure.subplot_mosaic("\n".join(layout))
        _recall(axes["r"], backends)
        _bars(axes["b"], backends, "build_seconds", 1, "Seconds to build")
        _bars(axes["s"], backends, "bytes", 1e6, "Megabytes")
        if finals is not None:
            _finals(axes["q"], axes["t"], finals)
    return figure


def _recall(axes: Axes, backends: Series) -> None:
    for name, colour in colours_of(list(backends)).items():
        own = backends[name]
        recall, speed = 100 * own["recall"], own["queries_per_second"]
        order = np.lexsort((-speed, -recall))
        unbeaten = order[speed[order] >= np.maximum.accumulate(speed[order])]
        axes.plot(recall, speed, "o", color=colour, alpha=0.3)
        axes.plot(recall[unbeaten], speed[unbeaten], "o-", color=colour, label=label(name))
        axes.plot(recall[0], speed[0], "o", color=colour, markersize=10, markerfacecolor="none")
    logarithmic(axes, "y")
    axes.set_xlim(min(axes.get_xlim()[0], 95), None)
    axes.set_xlim(right=100 + (100 - axes.get_xlim()[0]) / 25)
    axes.legend(loc="best")
    axes.set(
        title="Speed against recall",
        xlabel="recall of the candidates (%); rings: default options",
        ylabel="queries a second",
    )


def _bars(axes: Axes, backends: Series, column: str, unit: float, title: str) -> None:
    values = [own[column][0] / unit for own in backends.values()]
    bars = axes.barh(range(len(values)), values, 0.6, color=colours_of(list(backends)).values())
    axes.bar_label(bars, [f"{value:,.2f}" for value in values], padding=3)
    name_rows(axes, list(backends))
    axes.margins(x=0.12)
    axes.grid(False, axis="y")
    axes.set(title=title)


def _finals(quality: Axes, cost: Axes, table: pa.Table) -> None:
    own = {name: table[name].to_numpy() for name in table.column_names}
    counts, same = own["candidates"], "the same hits as with all candidates"
    quality.plot(counts, 100 * own["agreement"], "o-", color=COLOURS[7], label=same)
    if "precision" in own:
        low, high, colour = 100 * own["precision_low"], 100 * own["precision_high"], COLOURS[6]
        right = "hits in the query's class, with 95% interval"
        quality.plot(counts, 100 * own["precision"], "o-", color=colour, label=right)
        quality.fill_between(counts, low, high, color=colour, alpha=0.12, linewidth=0)
    quality.legend(loc="best")
    quality.set(title="Final quality against the candidate count", ylabel="%")
    cost.plot(counts, own["milliseconds"], "o-", color=COLOURS[7])
    cost.set(title="Time of a search by id", ylabel="milliseconds")
    logarithmic(cost, "y")
    for axes in (quality, cost):
        logarithmic(axes, "x")
        axes.set_xlabel("candidates; the last point is all")
        if counts[-1] > DEFAULT_CANDIDATES:
            axes.axvline(DEFAULT_CANDIDATES, color=FAINT, linestyle=":", linewidth=1)
            axes.set_xlabel("candidates; dotted: the default; the last point is all")
