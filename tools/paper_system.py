"""Liu and Picard's experiments: retrieval on Brodatz-1008, evanescence and decomposition."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

import wold_index as wi
from tools import datasets
from tools.timing import best_seconds
from wold_index.features.spectra import tapered_spectra
from wold_index.features.synthesis import evanescent_field, harmonic_field, indeterministic_field
from wold_index.models.harmonicity import Harmonicity
from wold_index.ranking import mrsar
from wold_index.ranking.harmonic import peak_similarities
from wold_index.ranking.joint_order import joint_order

CLASSMATES = 8
MIXTURES = 50


def report(name: str, retrieved: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Print the retrieval rate overall and on the paper's two examples; return it by class."""
    rates = 100 * (labels[retrieved] == labels[:, None]).reshape(labels.max() + 1, -1).mean(axis=1)
    print(f"| {name} | {rates.mean():.1f} | {rates[3 - 1]:.1f} | {rates[52 - 1]:.1f} |")
    return rates


def through_the_index(tiles: np.ndarray, labels: np.ndarray) -> None:
    ids = np.random.default_rng(0).permutation(len(tiles))  # ties go by id: keep that off the class
    rows, rates = np.argsort(ids), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        wi.Index.build(
            Path(folder) / "paper.wold",
            tiles.astype(np.uint8),
            ids=list(map(str, ids)),
            preset="paper",
        ) as index,
    ):
        for name, options in {"all candidates": {"candidates": "all"}, "default": {}}.items():
            for ranking in ("mrsar", "wold"):
                hits = [
                    index.search_by_id(str(i), CLASSMATES, ranking=ranking, **options) for i in ids
                ]
                retrieved = rows[np.array([found.ids for found in hits]).astype(int)]
                rates[name, ranking] = report(f"`{ranking}`, {name}", retrieved, labels)
    gains = rates["all candidates", "wold"] - rates["all candidates", "mrsar"]
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    print(
        f"\nwold − mrsar: {gains.mean():+.2f} ± {error:.2f} (standard error over classes); "
        f"better on {np.sum(gains > 0)} classes, worse on {np.sum(gains < 0)}"
    )


def absolute_energy_ratio(spectrum: np.ndarray) -> float:
    """The energy ratio with |autocovariance| as the energy, which is the paper's wording."""
    energy = np.abs(np.fft.fftshift(np.fft.irfft2(spectrum)))
    energy[64, 64] = 0
    high = energy >= 0.1 * energy.max()
    high[64, 64] = True
    regions = ndimage.label(high)[0]
    return energy[regions == regions[64, 64]].sum() / energy.sum()


def turned_to_horizontal(peaks: np.ndarray, orientations: np.ndarray) -> np.ndarray:
    frequencies = (peaks["fx"] + 1j * peaks["fy"]) * np.exp(1j * np.radians(orientations))[:, None]
    turned = peaks.copy()
    turned["fx"], turned["fy"] = frequencies.real, frequencies.imag
    return turned


def other_readings(tiles: np.ndarray, labels: np.ndarray) -> None:
    described = wi.describe(tiles.astype(np.uint8), preset="paper")
    rows = mrsar.derive_rows(described.mrsar_mean, described.mrsar_factor)
    distances = [mrsar.distances(row, rows, paper=True) for row in rows]
    ties = 1e-6 * np.random.default_rng(0).random(len(rows))

    def run(name: str, ratios: np.ndarray, peaks: np.ndarray, align: bool) -> None:
        orders = ties + [
            joint_order(peak_similarities(query, peaks, align=align), own, posterior)
            for query, own, posterior in zip(
                peaks, distances, Harmonicity.fit(ratios).posterior(ratios), strict=True
            )
        ]
        np.fill_diagonal(orders, np.inf)
        report(name, np.argsort(orders)[:, :CLASSMATES], labels)

    ratios, peaks = described.energy_ratio, described.peaks
    absolute = np.array([absolute_energy_ratio(s) for s in tapered_spectra(tiles)])
    run("energy as the absolute autocovariance", absolute, peaks, True)
    run(
        "peaks turned by the main orientation",
        ratios,
        turned_to_horizontal(peaks, described.orientation),
        False,
    )
    run("peaks not turned", ratios, peaks, False)
    print(f"\n{Harmonicity.fit(ratios)}")


def most_evanescent() -> None:
    strengths = wi.describe(
        [datasets.data_folder() / "brodatz" / f"D{number}.png" for number in range(1, 113)]
    ).directionality
    top = ", ".join(f"D{row + 1} {strengths[row]:.2f}" for row in np.argsort(-strengths)[:5])
    print(f"\nmost directional pictures: {top}")


def synthetic_mixtures(side: int) -> None:
    """Equal parts of three random waves, streaks in a random direction, and noise."""
    rng, shape, correlations, errors = np.random.default_rng(0), (side, side), [], []
    for _ in range(MIXTURES):
        waves, direction = rng.uniform((4, 0, 0.6), (20, 180, 1), (3, 3)), rng.uniform(0, 180)
        sources = [
            harmonic_field(shape, waves, rng),
            evanescent_field(shape, direction, rng),
            indeterministic_field(shape, rng),
        ]
        mixture, streaks = (np.clip(0.5 + sum(s) / 16, 0, 1) for s in (sources, sources[1:]))
        parts = zip(wi.decompose(mixture), sources, strict=True)
        correlations.append([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in parts])
        errors.append(abs((wi.describe([streaks]).direction[0] - direction + 90) % 180 - 90))
    medians = " | ".join(f"{median:.2f}" for median in np.median(correlations, axis=0))
    good = np.mean(np.min(correlations, axis=1) > 0.9)
    (seconds,) = best_seconds(lambda: wi.decompose(mixture, threads=1))
    print(
        f"| {side}×{side} | {medians} | {good:.0%} | {seconds * 1e3:.0f} ms | {max(errors):.1f}° |"
    )


if __name__ == "__main__":
    brodatz = datasets.brodatz()
    print("| reading | all | D3 | D52 |\n|---|---|---|---|")
    other_readings(*brodatz)
    print("\n| ranking | all | D3 | D52 |\n|---|---|---|---|")
    through_the_index(*brodatz)
    most_evanescent()
    print("\n| size | harmonic | evanescent | indeterministic | all > 0.9 | time | worst angle |")
    for size in (128, 256, 512):
        synthetic_mixtures(size)
