"""Whether the papers' statistical models suit a collection."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from wold_index.checks import whole_number
from wold_index.errors import InvalidInputError, SourceNotFoundError
from wold_index.features.filtering import output_magnitudes
from wold_index.features.gabor import FILTERS, HIGHEST, LOWEST, ORIENTATIONS, SCALES
from wold_index.features.spectra import moments
from wold_index.features.windows import window_corners, window_shape
from wold_index.models.harmonicity import Harmonicity
from wold_index.study.collection import Collection, SourceOptions, opened, sample_of
from wold_index.study.distributions import MODELS, Fits
from wold_index.study.result import Sheet, Study, percent

OUTPUTS, GAMMA, MU, SIGMA = "filter outputs", "γ dimensions", "μ dimensions", "σ dimensions"
LEAST_ITEMS = 8
# This many items give a distribution's misfit to about 0.005.
_MOST_ITEMS = 50_000
# Below this share of the strongest filter's, an output is rounding noise.
_SILENT = 1e-5
# Words for a misfit. At 0.05 a histogram and its curve look alike; at 0.15 they plainly do not.
_GRADES = ((0.05, "well"), (0.15, "roughly"), (1.0, "badly"))
_BINS, _CURVE_STEPS = 40, 4
_FREQUENCIES = np.geomspace(HIGHEST, LOWEST, SCALES).tolist()


def fit_study(
    source: Any, *, windows: int = 200, threads: int | None = None, **options: Unpack[SourceOptions]
) -> Study:
    """Fit Rayleigh, Rice and Gaussian distributions to filter outputs and to each dimension, and
    hold the harmonicity mixture against its histogram.

    About `windows` windows are filtered. docs/studies.md describes the tables.
    """
    windows = whole_number("windows", windows)
    with opened(source, threads, options) as everything:
        collection = everything.take(sample_of(len(everything), _MOST_ITEMS))
        notes = [f"Fitted to {len(collection):,} of {len(everything):,} items.", *everything.notes]
        fits: list[dict[str, Any]] = []
        histograms: list[pa.Table] = []
        mean_std = collection.given_mean_std
        if collection.reranks:
            try:
                mean_std = _fit_outputs(collection, windows, fits, histograms, threads)
                notes[0] += f" Windows filtered, for the outputs, μ and σ: {len(mean_std):,}."
            except SourceNotFoundError as error:
                notes.append(f"Filter outputs are left out, since {error}.")
        dimensions = {GAMMA: collection.descriptors.gamma[:, :FILTERS]}
        if mean_std is not None:
            dimensions |= {
                MU: mean_std[:, 0 : 2 * FILTERS : 2],
                SIGMA: mean_std[:, 1 : 2 * FILTERS : 2],
            }
        for subject, values in dimensions.items():
            if len(values) >= LEAST_ITEMS:
                _fit_dimensions(subject, np.ascontiguousarray(values.T), fits, histograms)
        if not fits:
            raise InvalidInputError(
                f"there is nothing to fit: that takes {LEAST_ITEMS} vectors or one picture, "
                "with some texture"
            )
        if len(collection) < LEAST_ITEMS:
            notes.append(f"The γ dimensions are left out: they need {LEAST_ITEMS} items.")
        tables = {"summary": _summary(fits), "fits": pa.Table.from_pylist(fits)}
        sheets = [_summary_sheet(tables["summary"])]
        notes += _verdicts(tables["summary"])
        tables["histograms"] = pa.concat_tables(histograms)
        if collection.reranks and collection.snapshot is not None:
            mixture, ratios = (
                collection.snapshot.models.harmonicity,
                collection.descriptors.energy_ratio,
            )
            tables |= _harmonicity(mixture, ratios)
            sheets.append(_mixture_sheet(tables["mixture"]))
            notes.append(_mixture_verdict(mixture, ratios))
    return Study("fit", tables, sheets, notes, [_by_filter(fits)])


def _fit_outputs(
    collection: Collection,
    count: int,
    rows: list[dict[str, Any]],
    histograms: list[pa.Table],
    threads: int | None,
) -> np.ndarray:
    """Adds a row for each output, and two histograms. Returns each window's μ and σ."""
    sample = collection.take(sample_of(len(collection), count))
    each = -(-count // len(sample))

    def measure(grey: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, list[dict[str, Any]]]]:
        (height, width), corners = window_shape(*grey.shape), window_corners(*grey.shape)
        measured = []
        for top, left in corners[sample_of(len(corners), each)].tolist():
            window = grey[top : top + height, left : left + width].copy()
            outputs = next(output_magnitudes(window))
            measured.append(
                (window, moments(outputs).ravel(), list(_rows(OUTPUTS, _inner(outputs))))
            )
        return measured

    measured = [window for item in sample.map_pixels(measure, threads) for window in item]
    fitted = [(row, window) for window, _, own in measured for row in own]
    rows += [row for row, _ in fitted]
    if fitted:
        typical = sorted(fitted, key=lambda pair: pair[0]["rayleigh"])[len(fitted) // 2]
        by_ratio = sorted(fitted, key=lambda pair: pair[0]["amplitude"] / pair[0]["noise"])
        examples = {"typical output": typical, "periodic output": by_ratio[len(fitted) * 99 // 100]}
        for name, (row, window) in examples.items():
            outputs = _inner(next(output_magnitudes(window)))
            histograms.append(_histogram(name, row["filter"], outputs[row["filter"]]))
    return np.array([mean_std for _, mean_std, _ in measured])


def _inner(outputs: np.ndarray) -> np.ndarray:
    """Each output without its rim, where circular filtering sees a seam that is not texture."""
    down, across = (side // 8 for side in outputs.shape[1:])
    return outputs[:, down:-down, across:-across].reshape(FILTERS, -1)


def _fit_dimensions(
    subject: str, columns: np.ndarray, rows: list[dict[str, Any]], histograms: list[pa.Table]
) -> None:
    for row in _rows(subject, columns):
        rows.append(row)
        histograms.append(_histogram(subject, row["filter"], columns[row["filter"]]))


def _rows(subject: str, samples: np.ndarray) -> Iterator[dict[str, Any]]:
    """The fits to each filter's sample, unless that filter is silent."""
    peaks = samples.max(axis=1)
    heard = np.flatnonzero(peaks > _SILENT * peaks.max())
    fits = Fits.to(samples[heard])
    parameters = {name: v.tolist() for name, v in vars(fits).items() if name != "quantiles"}
    for row, (number, misfits) in enumerate(
        zip(heard.tolist(), fits.misfits().tolist(), strict=True)
    ):
        yield (
            {"subject": subject, "filter": number}
            | {"frequency": _FREQUENCIES[number // ORIENTATIONS]}
            | {"angle": number % ORIENTATIONS * 180 // ORIENTATIONS}
            | dict(zip(MODELS, misfits, strict=True))
            | {name: values[row] for name, values in parameters.items()}
        )


def _histogram(subject: str, number: int, sample: np.ndarray) -> pa.Table:
    """The sample's density beside each model's, in steps that are finer than the bins."""
    end = 1.15 * float(np.quantile(sample, 0.995) or sample.max())
    bins = int(np.clip(2 * np.sqrt(len(sample)), 8, _BINS))
    counts = np.histogram(sample.astype(np.float64), bins, (0.0, end))[0]
    steps = bins * _CURVE_STEPS
    values = (np.arange(steps) + 0.5) * end / steps
    observed = np.repeat(counts * bins / (end * len(sample)), _CURVE_STEPS)
    keys = {"subject": [subject] * steps, "filter": [number] * steps}
    densities = Fits.to(sample[None]).densities(0, values)
    return pa.table(keys | {"value": values, "observed": observed} | densities)


def _misfits(rows: list[dict[str, Any]], *keys: str) -> dict[tuple[Any, ...], np.ndarray]:
    """For each combination of the keys, a row a fit: the misfits of MODELS, then the log odds."""
    groups: dict[tuple[Any, ...], list[list[float]]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(
            [row[m] for m in (*MODELS, "log_odds")]
        )
    return {key: np.array(misfits) for key, misfits in groups.items()}


def _summary(rows: list[dict[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {"subject": subject, "fits": len(misfits)}
            | dict(zip(MODELS, np.median(misfits[:, :3], axis=0).tolist(), strict=True))
            | {"rayleigh_closer": float(np.mean(misfits[:, 0] < misfits[:, 2]))}
            | {"rayleigh_likelier": float(np.mean(misfits[:, 3] > 0))}
            for (subject,), misfits in _misfits(rows, "subject").items()
        ]
    )


def _harmonicity(mixture: Harmonicity, ratios: np.ndarray) -> dict[str, pa.Table]:
    counts = np.histogram(ratios, _BINS, (0.0, 1.0))[0]
    values = (np.arange(_BINS * _CURVE_STEPS) + 0.5) / (_BINS * _CURVE_STEPS)
    harmonic, random = mixture.joint_densities(values).T
    share = float(np.mean(mixture.posterior(ratios) > 0.5))
    classes = {"class": ["harmonic", "random"], "mean": mixture.means}
    classes |= {"deviation": np.sqrt(mixture.variances), "prior": mixture.priors}  # type: ignore[dict-item]
    observed = np.repeat(counts * _BINS / len(ratios), _CURVE_STEPS)
    return {
        "mixture": pa.table(classes | {"share": [share, 1 - share]}),
        "harmonicity": pa.table(
            {"energy_ratio": values, "observed": observed, "harmonic": harmonic, "random": random}
        ),
    }


def _verdicts(summary: pa.Table) -> Iterator[str]:
    yield "A misfit is the largest gap between two cumulative distributions: 0 is perfect."
    claims = {OUTPUTS: "Keeping γ in place of μ and σ", GAMMA: "Rayleigh equalization"}
    for row in summary.to_pylist():
        if claim := claims.get(row["subject"]):
            misfit = row["rayleigh"]
            grade = next(word for limit, word in _GRADES if misfit <= limit)
            yield (
                f"{claim} assumes Rayleigh {row['subject']}: here that holds {grade} "
                f"(misfit {misfit:.2f})."
            )


def _mixture_verdict(mixture: Harmonicity, ratios: np.ndarray) -> str:
    ordered = np.sort(ratios).astype(np.float64)[:, None]
    modelled = ndtr((ordered - mixture.means) / np.sqrt(mixture.variances)) @ mixture.priors
    steps = np.arange(len(ratios) + 1) / len(ratios)
    misfit = max((steps[1:] - modelled).max(), (modelled - steps[:-1]).max())
    return f"The harmonicity mixture's misfit to the energy ratios is {misfit:.3f}."


def _summary_sheet(summary: pa.Table) -> Sheet:
    rows = [
        [
            row["subject"],
            f"{row['fits']:,}",
            *(f"{row[model]:.3f}" for model in MODELS),
            percent(row["rayleigh_closer"]),
            percent(row["rayleigh_likelier"]),
        ]
        for row in summary.to_pylist()
    ]
    header = ["", "fits", "Rayleigh", "Rice", "Gaussian", "closer (%)", "likelier (%)"]
    return Sheet("Median misfit, and how often Rayleigh beats the Gaussian", header, rows)


def _mixture_sheet(mixture: pa.Table) -> Sheet:
    rows = [
        [
            row["class"],
            *(f"{row[name]:.3f}" for name in ("mean", "deviation", "prior")),
            percent(row["share"]),
        ]
        for row in mixture.to_pylist()
    ]
    return Sheet("Harmonicity mixture", ["class", "mean", "deviation", "prior", "items (%)"], rows)


def _by_filter(fits: list[dict[str, Any]]) -> Sheet:
    rows = [
        [
            subject,
            f"{frequency:.3f}",
            f"{angle}°",
            *(f"{m:.3f}" for m in np.median(own[:, :3], axis=0)),
        ]
        for (subject, frequency, angle), own in _misfits(
            fits, "subject", "frequency", "angle"
        ).items()
    ]
    header = ["", "cycles a pixel", "angle", "Rayleigh", "Rice", "Gaussian"]
    return Sheet("Median misfit by filter", header, rows)
