"""Accuracy and speed of segmentation: `python -m tools.segmentation [--fit]`.

Besides the Outex mosaics it scores mosaics drawn afresh from Brodatz and KTH-TIPS pictures, and
single textures, which should stay whole. `--fit` prints the weights of the merging rule, from other
draws of those mosaics; the Outex ones take no part in it.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment

import wold_index as wi
from tools.datasets import data_folder
from tools.timing import best_seconds
from wold_index.regions.cells import CELL, measure_cells
from wold_index.regions.merging import WEIGHTS, Neighbours
from wold_index.regions.segmentation import merging_rounds, segment_grey, standardized

Case = tuple[np.ndarray, np.ndarray]  # grey levels, and the true region of each pixel from 0 up


def accuracy(labels: np.ndarray, truth: np.ndarray) -> float:
    """The share of pixels that agree under the best one-to-one matching of labels."""
    overlap = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(overlap, (labels, truth), 1)
    return overlap[linear_sum_assignment(overlap, maximize=True)].sum() / truth.size


def layout(rng: np.random.Generator, height: int, width: int, count: int) -> np.ndarray:
    """Voronoi cells of well-spread points; half have wavy borders, and a third a central disc."""
    if count > 1 and rng.random() < 1 / 3:
        y, x = np.ogrid[:height, :width]
        radius = min(height, width) * rng.uniform(0.18, 0.3)
        disc = np.hypot(y - height / 2, x - width / 2) < radius
        return np.where(disc, count - 1, _voronoi(rng, height, width, count - 1))
    return _voronoi(rng, height, width, count)


def _voronoi(rng: np.random.Generator, height: int, width: int, count: int) -> np.ndarray:
    tries = rng.random((30, count, 2)) * [height, width]
    gaps = np.linalg.norm(tries[:, :, None] - tries[:, None], axis=3) + 1e9 * np.eye(count)
    points = tries[gaps.min(axis=(1, 2)).argmax()]
    places = np.mgrid[:height, :width].astype(float)
    if rng.random() < 0.5:
        waves = gaussian_filter(rng.normal(size=places.shape), (0, 20, 20))
        places += 8 * waves / waves.std()
    return np.argmin([np.hypot(places[0] - y, places[1] - x) for y, x in points], axis=0)


def mosaic(rng: np.random.Generator, textures: list[np.ndarray], truth: np.ndarray) -> Case:
    """Fill each region. Half of the mosaics give all regions one mean and contrast."""
    grey, level = np.empty(truth.shape, np.float32), rng.random() < 0.5
    for region, texture in enumerate(textures):
        y, x = np.nonzero(truth == region)
        spare = np.maximum(0, [np.ptp(y) + 1, np.ptp(x) + 1] - np.array(texture.shape))
        pixels = np.pad(texture, [(0, spare[0]), (0, spare[1])], "reflect")[
            y - y.min(), x - x.min()
        ]
        grey[y, x] = 128 + 30 * (pixels - pixels.mean()) / pixels.std() if level else pixels
    return np.rint(grey).clip(0, 255), truth


def outex() -> Iterator[Case]:
    folder = data_folder() / "mosaics"
    truth = np.unique(_grey(folder / "gt.png"), return_inverse=True)[1]
    return ((_grey(path), truth) for path in sorted(folder.glob("[0-9]*.png")))


def brodatz_mosaics(rng: np.random.Generator, count: int = 42) -> Iterator[Case]:
    """Two to eight regions, about 110 to 250 pixels across."""
    paths = sorted(data_folder().glob("brodatz/*.png"))
    for number in range(count):
        regions = 2 + number % 7
        sides = rng.uniform(110, 250) * rng.uniform(0.85, 1.15, 2) * regions**0.5
        height, width = sides.astype(int).clip(max=640)
        textures = [_grey(paths[i]) for i in rng.choice(len(paths), regions, replace=False)]
        yield mosaic(rng, textures, layout(rng, height, width, regions))


def kth_mosaics(rng: np.random.Generator, count: int = 28) -> Iterator[Case]:
    """Two to eight materials, in regions about the size of one picture."""
    folders = sorted(path for path in data_folder().glob("kth_tips/*") if path.is_dir())
    for number in range(count):
        regions = 2 + number % 7
        picked = [sorted(folders[i].glob("*.png")) for i in rng.permutation(len(folders))[:regions]]
        textures = [_grey(paths[rng.integers(len(paths))]) for paths in picked]
        height, width = (rng.uniform(130, 180, 2) * regions**0.5).astype(int)
        yield mosaic(rng, textures, layout(rng, height, width, regions))


def single_textures() -> Iterator[Case]:
    """The central 512×512 of every Brodatz picture, the uneven ones too."""
    for path in sorted(data_folder().glob("brodatz/*.png")):
        yield _grey(path)[64:576, 64:576], np.zeros((512, 512), int)


def _grey(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image.convert("F"))


def patch_search(rng: np.random.Generator, regions: bool, count: int = 40) -> float:
    """Of the R mosaics that hold a crop's texture, the share among its first R sources."""
    pictures = [_grey(path) for path in sorted(data_folder().glob("brodatz/*.png"))]
    held = np.array([rng.choice(len(pictures), 5, replace=False) for _ in range(count)])
    mosaics = [
        mosaic(rng, [pictures[i] for i in row], layout(rng, 448, 448, 5))[0].astype(np.uint8)
        for row in held
    ]
    shares = []
    with (
        tempfile.TemporaryDirectory() as folder,
        wi.Index.build(Path(folder, "mosaics"), mosaics, regions=regions) as index,
    ):
        for texture in np.unique(held):
            wanted = {str(row) for row in np.nonzero(held == texture)[0]}
            crop = pictures[texture][448:576, 448:576].astype(np.uint8)  # in no mosaic
            sources = index.search(crop, k=50).to_arrow()["source"].to_pylist()
            first = list(dict.fromkeys(sources))[: len(wanted)]
            shares.append(len(wanted.intersection(first)) / len(wanted))
    return float(np.mean(shares))


def examples(grey: np.ndarray, truth: np.ndarray) -> Iterator[np.ndarray]:
    """The evidence of each pair of neighbours that merging meets, then 1 if they truly differ."""
    features = measure_cells(grey).features
    everywhere = np.ones(features.shape[:2], bool)
    features, truth = standardized(features, everywhere), truth[:: 2 * CELL, :: 2 * CELL]
    for labels in merging_rounds(features, everywhere):
        neighbours, seen = Neighbours(features[::2, ::2], labels), set()
        while True:
            votes = np.zeros((labels.max() + 1, truth.max() + 1))
            np.add.at(votes, (neighbours.labels, truth), 1)
            texture, pure = votes.argmax(axis=1), votes.max(axis=1) > 0.7 * votes.sum(axis=1)
            for (a, b), terms in neighbours.evidence.items():
                if pure[a] and pure[b] and terms.tobytes() not in seen:
                    seen.add(terms.tobytes())
                    yield np.append(terms, texture[a] != texture[b])
            alike = [(a, b) for a, b in neighbours.evidence if texture[a] == texture[b]]
            if not alike:
                break
            neighbours.join(*min(alike, key=lambda pair: neighbours.evidence[pair] @ WEIGHTS))


def fit_weights() -> np.ndarray:
    """Logistic regression, with each pair counted by the area that a mistake would spoil."""
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(1)
    cases = [*brodatz_mosaics(rng, 112), *kth_mosaics(rng, 70), *list(single_textures())[1::2]]
    rows = np.array([row for case in cases for row in examples(*case)])
    area = np.exp(rows[:, 3])
    model = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky")
    return model.fit(rows[:, :-1], rows[:, -1], area / area.mean()).coef_[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    if parser.parse_args().fit:
        print(fit_weights().round(2).tolist())
        return
    rng = np.random.default_rng(0)
    sets = {
        "Outex": outex(),
        "Brodatz": brodatz_mosaics(rng),
        "KTH-TIPS": kth_mosaics(rng),
        "single textures": single_textures(),
    }
    for name, cases in sets.items():
        results = [(segment_grey(grey), truth) for grey, truth in cases]
        scores = [100 * accuracy(found.labels, truth) for found, truth in results]
        counted = sum(len(found.regions) == truth.max() + 1 for found, truth in results)
        print(
            f"{name}: mean {np.mean(scores):.1f}%, worst {min(scores):.1f}%, "
            f"right number of regions in {counted} of {len(scores)}"
        )
    by_region, whole = (patch_search(np.random.default_rng(0), cut) for cut in (True, False))
    print(f"a crop finds its mosaics: {by_region:.1%} by region, {whole:.1%} as whole pictures")
    small = next(outex())[0]
    large = np.asarray(Image.fromarray(small).resize((6000, 4000)))
    seconds = best_seconds(lambda: segment_grey(small), lambda: segment_grey(large), rounds=2)
    print(f"512×512: {seconds[0]:.3f} s; 6000×4000: {seconds[1]:.3f} s")


if __name__ == "__main__":
    main()
