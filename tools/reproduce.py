"""The papers' figures, by the studies: python -m tools.reproduce [FIGURE...] [--out FOLDER]."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import wold_index as wi
from tools import baselines, datasets
from wold_index.models.equalizer import NORMALIZERS
from wold_index.pictures.plots import by_value
from wold_index.study import Study, filtering_study, fit_study, retrieval_study
from wold_index.study.methods import DESCRIPTORS
from wold_index.study.result import Sheet, percent


def rayleigh_fig_3() -> Study:
    """f_μσ against f_γ under both normalizations, on sixteen tiles a picture."""
    tiles, names = _brodatz(4)
    study = retrieval_study(tiles, classes=names, methods=list(DESCRIPTORS))
    precision = {
        name: own["precision"] for name, own in by_value(study.tables["curves"], "method").items()
    }
    drops = {
        name: precision[f"mu-sigma-{name}"] - precision[f"gamma-{name}"] for name in NORMALIZERS
    }
    rows = [[name, percent(drop.max())] for name, drop in drops.items()]
    worst = Sheet("Precision lost by f_γ, in points", ["normalization", "at worst"], rows)
    return _with(study, worst, _at_sizes(study, "precision", (1, 5, 10, 15, 20, 30, 50, 100)))


def rayleigh_table_1() -> Study:
    """The candidates of a plain VA-file on 90,744 aerial tiles."""
    vectors, queries = datasets.aerial_vectors("90k")
    return filtering_study(vectors, queries=queries)


def rayleigh_figs_1_2() -> Study:
    """The distributions of filter outputs and of dimensions."""
    return fit_study(_brodatz(4)[0], preset="paper", windows=1792)


def wold_fig_13() -> Study:
    """Wold and MRSAR against three older methods, on nine tiles a picture."""
    tiles, names = _brodatz(3)
    grey = tiles.astype(np.float32)
    distances = {
        "SPCA": baselines.shift_invariant_pca(grey),
        "TWT": baselines.tree_structured_wavelets(grey),
        "Tamura": baselines.tamura(grey),
    }
    options = {"methods": ["wold", "mrsar"], "preset": "paper", "candidates": "all"}
    study = retrieval_study(tiles, classes=names, distances=distances, **options)
    rates = {
        (row["class"], row["method"]): row["rate"] for row in study.tables["classes"].to_pylist()
    }
    gains = {name: rates[name, "wold"] - rates[name, "mrsar"] for name in dict.fromkeys(names)}
    named = ["D3", "D52", "D14", "D20", "D34", "D47", "D38", "D41", "D80", "D84"]
    rows = [[name, percent(rates[name, "wold"]), percent(rates[name, "mrsar"])] for name in named]
    lost = [f"{name} ({percent(gain)})" for name, gain in gains.items() if gain < -1e-9]
    won = sum(gain > 1e-9 for gain in gains.values())
    study = replace(
        study, notes=[*study.notes, f"wold wins {won} classes and loses {', '.join(lost)}."]
    )
    examples = Sheet("The classes that the paper names", ["class", "wold", "mrsar"], rows)
    return _with(study, _at_sizes(study, "recall", (8, 15, 30, 50, 100)), examples)


def wold_fig_14() -> Study:
    """The harmonicity mixture, which is also Table 1, and section 3.5's evanescent pictures."""
    paths = sorted(datasets.data_folder().glob("brodatz/*.png"))
    scores = wi.describe(paths, preset="paper").directionality
    rows = [[paths[number].stem, f"{scores[number]:.2f}"] for number in np.argsort(-scores)[:5]]
    evanescent = Sheet("The most evanescent pictures", ["picture", "directionality"], rows)
    return _with(fit_study(_brodatz(3)[0], preset="paper"), evanescent)


FIGURES = {
    figure.__name__.replace("_", "-"): figure
    for figure in (rayleigh_figs_1_2, rayleigh_fig_3, rayleigh_table_1, wold_fig_13, wold_fig_14)
}


def _brodatz(side: int) -> tuple[np.ndarray, list[str]]:
    tiles, labels = datasets.brodatz(side)
    return tiles.astype(np.uint8), [f"D{label + 1}" for label in labels]


def _at_sizes(study: Study, column: str, sizes: tuple[int, ...]) -> Sheet:
    rows: dict[str, list[str]] = {}
    for row in study.tables["curves"].to_pylist():
        if row["retrieved"] in sizes:
            rows.setdefault(row["method"], [row["method"]]).append(percent(row[column]))
    header = ["method", *map(str, sizes)]
    return Sheet(f"{column.capitalize()} in %, by items retrieved", header, list(rows.values()))


def _with(study: Study, *sheets: Sheet) -> Study:
    return replace(study, sheets=[*study.sheets, *sheets])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join(FIGURES))
    parser.add_argument("--out", type=Path, default=datasets.CACHE / "reproduction")
    arguments = parser.parse_args()
    for unknown in set(arguments.figures) - set(FIGURES):
        parser.error(f"there is no figure {unknown}")
    for name in arguments.figures or FIGURES:
        study = FIGURES[name]()
        study.save(arguments.out / name)
        print(f"{replace(study, appendix=()).to_markdown()}\nWrote {arguments.out / name}\n")
