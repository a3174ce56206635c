"""The plot of a fit study."""

from functools import partial

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from wold_index.features.gabor import ORIENTATIONS, SCALES
from wold_index.pictures.plots import BARS, COLOURS, FAINT, by_value, name_rows, new_figure

Columns = dict[str, np.ndarray]

_MODELS: dict[str, dict] = {
    "rayleigh": {"label": "Rayleigh", "color": COLOURS[0], "linewidth": 2.2},
    "rice": {"label": "Rice", "color": COLOURS[4], "linestyle": (0, (2.5, 1.5))},
    "gaussian": {"label": "Gaussian", "color": COLOURS[6], "linewidth": 1.1},
}
_EXAMPLES = {
    "typical output": "A typical filter output",
    "periodic output": "One of the most periodic outputs",
}
_GAMMA = "γ dimensions"


def draw(tables: dict[str, pa.Table]) -> Figure:
    fits, histograms = (
        by_value(tables["fits"], "subject"),
        by_value(tables["histograms"], "subject"),
    )
    filters = {
        row["filter"]: f"{row['frequency']:.2f} cycles/px, {row['angle']}°"
        for row in tables["fits"].select(["filter", "frequency", "angle"]).to_pylist()
    }
    panels = [partial(_misfits, fits=fits)]
    for name, title in _EXAMPLES.items():
        if own := histograms.get(name):
            panels.append(partial(_example, own=own, title=title, filters=filters))
    if "harmonicity" in tables:
        panels.append(partial(_harmonicity, table=tables["harmonicity"]))
    rows = -(-len(panels) // 2)
    heights = [2.9 * rows, *[6.0] * (_GAMMA in histograms)]
    with new_figure(11.5, sum(heights)) as figure:
        parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for number, panel in enumerate(panels, 1):
            panel(parts[0].add_subplot(rows, min(2, len(panels)), number))
        if _GAMMA in histograms:
            _dimensions(parts[1], histograms[_GAMMA], filters)
    return figure


def _misfits(axes: Axes, fits: dict[str, Columns]) -> None:
    for row, own in enumerate(fits.values()):
        for offset, (model, style) in zip((-0.22, 0, 0.22), _MODELS.items(), strict=True):
            low, middle, high = np.quantile(own[model], (0.1, 0.5, 0.9))
            axes.hlines(row + offset, low, high, style["color"], alpha=0.45, linewidth=3)
            axes.plot(middle, row + offset, "o", color=style["color"])
    name_rows(axes, list(fits))
    axes.set_xlim(0, 1.25 * axes.get_xlim()[1])
    axes.legend(handles=[Line2D([], [], **style) for style in _MODELS.values()], loc="upper right")
    axes.set(title="Misfit: median, and 10% to 90%", xlabel="Kolmogorov–Smirnov distance")


def _example(axes: Axes, own: Columns, title: str, filters: dict[int, str]) -> None:
    _fitted(axes, own)
    axes.set(title=title, xlabel=f"magnitude of the output at {filters[own['filter'][0]]}")


def _dimensions(part: SubFigure, histograms: Columns, filters: dict[int, str]) -> None:
    part.suptitle("Each γ dimension over the collection", x=0.01, ha="left", weight="bold", size=10)
    spacing = {"left": 0.015, "right": 0.985, "bottom": 0.04, "top": 0.93, "hspace": 0.45}
    grid = part.add_gridspec(SCALES, ORIENTATIONS, wspace=0.1, **spacing)
    for number in np.unique(histograms["filter"]).tolist():
        # Placed by hand: the layout engine takes a second over thirty panels.
        axes = part.add_axes(grid[number].get_position(part).bounds, in_layout=False)  # type: ignore[arg-type]
        mine = histograms["filter"] == number
        _fitted(axes, {name: values[mine] for name, values in histograms.items()})
        axes.text(
            1, 1, filters[number], ha="right", color=FAINT, size=7.5, transform=axes.transAxes
        )
        axes.locator_params(axis="x", nbins=3)
        axes.tick_params(labelsize=7.5, length=2, pad=1)


def _harmonicity(axes: Axes, table: pa.Table) -> None:
    ratios, observed, harmonic, random = (column.to_numpy() for column in table.columns)
    _bars(axes, ratios, observed)
    axes.plot(ratios, harmonic, color=COLOURS[1], label="harmonic class")
    axes.plot(ratios, random, color=COLOURS[2], label="random class")
    axes.plot(ratios, harmonic + random, ":", color="black", linewidth=1, label="mixture")
    axes.legend(loc="upper right")
    axes.set(title="Harmonicity", xlabel="autocovariance energy ratio", xlim=(0, 1), ylim=(0, None))


def _fitted(axes: Axes, own: Columns) -> None:
    _bars(axes, own["value"], own["observed"])
    for model, style in _MODELS.items():
        axes.plot(own["value"], own[model], **style)
    top = max(
        own["observed"].max(),
        own["rayleigh"].max(),
        min(own["gaussian"].max(), 2 * own["observed"].max()),
    )
    axes.set(xlim=(0, own["value"][-1]), ylim=(0, 1.08 * top))


def _bars(axes: Axes, values: np.ndarray, densities: np.ndarray) -> None:
    axes.fill_between(values, densities, step="mid", color=BARS, linewidth=0)
    axes.grid(False)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
