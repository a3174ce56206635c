"""What the studies' plots share: their look, and drawing users' text as it is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from typing import Any

import matplotlib.style
import numpy as np
import pyarrow as pa
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness, with a wine for their yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#333333")
FAINT, BARS = "#777777", "#d5dae0"
# The first comes with matplotlib. Those of the others that are installed add East Asian scripts.
_WANTED_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei")
_FONTS = [name for name in _WANTED_FONTS if name in font_manager.get_font_names()]
_LONGEST_LABEL = 30
_STYLE = {
    "text.parse_math": False,
    "font.family": _FONTS,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": "black",
    "ytick.labelcolor": "black",
}


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure to fill inside the block. The user's own matplotlib settings play no part."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure((width, height), dpi=120, layout="constrained")
        figure.get_layout_engine().set(w_pad=0.12, h_pad=0.1)  # type: ignore[call-arg, union-attr]
        yield figure


def label(text: str) -> str:
    """Users' text, cut in the middle if it is long. What the fonts lack is written as escapes."""
    drawable = _characters()
    text = "".join(c if c.isprintable() and ord(c) in drawable else ascii(c)[1:-1] for c in text)
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def by_value(table: pa.Table, column: str) -> dict[Any, dict[str, np.ndarray]]:
    """The rows that have each value of a column, as arrays, in the order of first appearance."""
    arrays = {name: table[name].to_numpy() for name in table.column_names}
    rows: dict[Any, list[int]] = {}
    for row, value in enumerate(table[column].to_pylist()):
        rows.setdefault(value, []).append(row)
    return {value: {name: a[own] for name, a in arrays.items()} for value, own in rows.items()}


def colours_of(names: Sequence[Any]) -> dict[Any, str]:
    return dict(zip(names, cycle(COLOURS)))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label rows 0, 1, 2… from the top."""
    axes.set_yticks(range(len(names)), [label(name) for name in names], parse_math=False)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def logarithmic(axes: Axes, which: str) -> None:
    """A log scale, numbered in plain digits."""
    axes.set(**{f"{which}scale": "log"})
    axis: Axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    steps = (1.0,) if high > 300 * low else (1.0, 2.0, 5.0)
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_locator(ticker.NullLocator())


@cache
def _characters() -> frozenset[int]:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in _FONTS)
    return frozenset(code for font in fonts for code in font.get_charmap())
