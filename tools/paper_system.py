"""Other readings of Liu and Picard on Brodatz-1008, and decomposition of synthetic mixtures."""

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


def report(name: str, retrieved: np.ndarray, labels: np.ndarray) -> None:
    """Print the retrieval rate overall and on the paper's two examples."""
    rates = 100 * (labels[retrieved] == labels[:, None]).reshape(labels.max() + 1, -1).mean(axis=1)
    print(f"| {name} | {rates.mean():.1f} | {rates[3 - 1]:.1f} | {rates[52 - 1]:.1f} |")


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
    print("\n| size | harmonic | evanescent | indeterministic | all > 0.9 | time | worst angle |")
    for size in (128, 256, 512):
        synthetic_mixtures(size)
