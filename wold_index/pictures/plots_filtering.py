"""The plot of a filtering study."""

import pyarrow as pa
from matplotlib.figure import Figure

from wold_index.pictures.plots import COLOURS, FAINT, by_value, logarithmic, new_figure

_COLOURS = {"rayleigh": COLOURS[0], "standard": COLOURS[1]}
# A panel's title, the plain VA-file's column, ours, and their unit.
_PANELS = (
    ("Rows measured exactly", "plain_candidates", "distances", 1),
    ("Kilobytes read", "plain_bytes", "bytes", 1000),
    ("Pages read", None, "pages", 1),
)


def draw(tables: dict[str, pa.Table]) -> Figure:
    work = tables["work"].sort_by("bits")
    with new_figure(11.5, 4.2) as figure:
        panels = figure.subplots(1, len(_PANELS))
        for axes, (title, plain, ours, unit) in zip(panels, _PANELS, strict=True):
            for name, own in by_value(work, "normalization").items():
                bits, colour = own["bits"], _COLOURS[name]
                if plain:
                    style = {"color": colour, "markerfacecolor": "white"}
                    axes.plot(bits, own[plain] / unit, "o--", label=f"plain, {name}", **style)
                axes.plot(bits, own[ours] / unit, "o-", color=colour, label=f"ours, {name}")
            axes.set(title=f"{title}, a query", xlabel="bits a code", xticks=bits)
            axes.invert_xaxis()
            if plain:
                logarithmic(axes, "y")
        pages, all_pages = panels[-1], work["all_pages"][0].as_py()
        pages.set_ylim(0, 1.15 * pages.get_ylim()[1])
        pages.text(0.03, 0.95, f"of {all_pages:,}", color=FAINT, transform=pages.transAxes)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
