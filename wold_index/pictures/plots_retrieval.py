"""The plot of a retrieval study."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wold_index.pictures.plots import by_value, colours_of, label, name_rows, new_figure

Series = dict[str, dict[str, np.ndarray]]

_CLASSES_SHOWN = 24
# More bands than this hide the curves.
_MOST_BANDS = 3


def draw(tables: dict[str, pa.Table]) -> Figure:
    summary, curves = by_value(tables["summary"], "method"), by_value(tables["curves"], "method")
    styles: dict[str, dict] = {
        name: {"color": colour, "linestyle": "--" if name.endswith("-standard") else "-"}
        for name, colour in colours_of(list(summary)).items()
    }
    next(iter(styles.values()))["linewidth"] = 3  # so that a curve that lies on it hides nothing
    classmates = tables["summary"]["classmates"][0].as_py()
    with new_figure(11.5, 8.4) as figure:
        (rates, sizes), (classes, precision) = figure.subplots(2, 2, height_ratios=(1, 1.1))
        _rates(rates, summary, styles)
        _against_size(sizes, curves, styles, classmates)
        _precision_recall(precision, curves, styles, classmates)
        _hardest(classes, by_value(tables["classes"], "class"), styles)
    return figure


def _rates(axes: Axes, summary: Series, styles: dict[str, dict]) -> None:
    for row, (name, own) in enumerate(summary.items()):
        rate, low, high = (100 * own[column][0] for column in ("rate", "rate_low", "rate_high"))
        colour = styles[name]["color"]
        axes.plot([low, high], [row, row], color=colour, alpha=0.45, linewidth=4)
        axes.plot(rate, row, "o", color=colour, markersize=7)
        axes.annotate(f"{rate:.1f}", (rate, row), (0, 6), textcoords="offset points", ha="center")
    name_rows(axes, list(summary))
    axes.set(title="Retrieval rate, with 95% intervals", xlabel="classmates in the top R (%)")
    axes.set_ylim(top=-0.8)


def _against_size(axes: Axes, curves: Series, styles: dict[str, dict], classmates: float) -> None:
    """Liu and Picard's Fig. 13, which starts where a query could first have found all."""
    lines = []
    for name, own in curves.items():
        shown = own["retrieved"] >= min(classmates, own["retrieved"][-1] / 2)
        sizes, low, high = (own[c][shown] for c in ("retrieved", "recall_low", "recall_high"))
        lines += axes.plot(sizes, 100 * own["recall"][shown], **styles[name])
        if len(curves) <= _MOST_BANDS:
            axes.fill_between(
                sizes, 100 * low, 100 * high, color=styles[name]["color"], alpha=0.12, linewidth=0
            )
    # Names are set afterwards, since a legend drops those that start with an underscore.
    legend = axes.legend(lines, ["-"] * len(lines), loc="lower right", ncols=1 + len(lines) // 7)
    for text, name in zip(legend.get_texts(), curves, strict=True):
        text.set_text(label(name))
    axes.set(
        title="Rate against retrieved-set size",
        xlabel="items retrieved",
        ylabel="classmates found (%)",
    )


def _precision_recall(
    axes: Axes, curves: Series, styles: dict[str, dict], classmates: float
) -> None:
    """Fig. 3 of the Rayleigh paper, as far as twice the classmates."""
    for name, own in curves.items():
        shown = own["retrieved"] <= max(2 * classmates, 4)
        sizes, recall, precision = (own[c][shown] for c in ("retrieved", "recall", "precision"))
        marked = np.unique(sizes.searchsorted(np.linspace(1, sizes[-1], 6).round()))
        axes.plot(100 * recall, 100 * precision, marker="o", markevery=marked, **styles[name])
    dots = ", ".join(f"{size:,}" for size in sizes[marked])
    axes.set(
        title="Precision against recall",
        xlabel=f"recall (%); dots: {dots} retrieved",
        ylabel="precision (%)",
    )


def _hardest(axes: Axes, classes: Series, styles: dict[str, dict]) -> None:
    names = sorted(classes, key=lambda name: classes[name]["rate"][0])[:_CLASSES_SHOWN]
    rates, low, high = (
        100 * np.array([classes[name][column] for name in names])
        for column in ("rate", "rate_low", "rate_high")
    )
    rows, colours = np.arange(len(names)), [style["color"] for style in styles.values()]
    axes.hlines(rows, low[:, 0], high[:, 0], colours[0], alpha=0.25, linewidth=4)
    for method in reversed(range(len(colours))):
        size = 3.5 if method else 6
        axes.plot(rates[:, method], rows, "o", color=colours[method], markersize=size)
    name_rows(axes, names)
    hardest = f"The {len(names)} hardest of {len(classes):,} classes"
    axes.set(
        title=hardest if len(names) < len(classes) else "Rate by class",
        xlabel=f"retrieval rate (%); bars: 95% intervals of {label(next(iter(styles)))}",
        xlim=(-2, 102),
    )
