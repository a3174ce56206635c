"""Liu and Picard's retrieval experiment on Brodatz-1008, and what each reading of it gives."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

import wold_index as wi
from tools import datasets
from wold_index.features.spectra import tapered_spectra
from wold_index.models.harmonicity import Harmonicity
from wold_index.ranking import mrsar
from wold_index.ranking.harmonic import peak_similarities
from wold_index.ranking.joint_order import joint_order

CLASSMATES = 8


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


if __name__ == "__main__":
    brodatz = datasets.brodatz()
    print("| reading | all | D3 | D52 |\n|---|---|---|---|")
    other_readings(*brodatz)
    print("\n| ranking | all | D3 | D52 |\n|---|---|---|---|")
    through_the_index(*brodatz)
