"""Fit the built-in statistics that a collection's calibration starts from.

    python -m tools.fit_prior

The pictures are synthetic textures and those of UC Merced (public domain) that tools.quality does
not score. No label is read. Run it again whenever a feature or the evidence changes.
"""

import numpy as np
from PIL import Image

from tools import datasets
from wold_index.features.describe import describe_regions
from wold_index.features.evidence import WIDTH, gather_evidence
from wold_index.features.probes import KINDS, measure_probes
from wold_index.features.recipe import Recipe
from wold_index.features.synthesis import sample_textures
from wold_index.models.prior import Prior

SIDE = 192  # a window turned by any angle fits inside
SYNTHETIC = 360


def pictures(rng: np.random.Generator) -> list[np.ndarray]:
    found = []
    for path in sorted(datasets.data_folder().glob("aerial/ucmerced/*/*.jpg"))[1::2]:
        with Image.open(path) as image:
            found.append(np.asarray(image.convert("F"))[:SIDE, :SIDE])
    for texture in sample_textures(SYNTHETIC, SIDE).values():
        found.append(np.rint(255 * (texture / 255) ** np.exp(rng.uniform(-0.6, 0.6))))
    return [np.ascontiguousarray(picture, np.float32) for picture in found]


def window(picture: np.ndarray, angle: float = 0.0) -> np.ndarray:
    turned = np.asarray(Image.fromarray(picture).rotate(angle, Image.Resampling.BICUBIC))
    margin = (SIDE - datasets.TILE) // 2
    return turned[margin:-margin, margin:-margin].clip(0, 255)


def evidence(regions: list[np.ndarray]) -> np.ndarray:
    recipe = Recipe.for_preset("default")
    return np.vstack([gather_evidence(describe_regions(r[None], recipe)) for r in regions])


def fit() -> Prior:
    rng = np.random.default_rng(0)
    sources = pictures(rng)
    windows = [window(picture) for picture in sources]
    own = evidence(windows)
    mild, harsh = (
        measure_probes(np.stack(windows), Recipe.for_preset(preset)).reshape(-1, KINDS, WIDTH)
        for preset in ("default", "photo")
    )
    turned = evidence([window(picture, rng.uniform(0, 360)) for picture in sources])
    differences = {
        "total": own - own.mean(axis=0),
        "halves": mild[:, 0],
        "size": mild[:, 1],
        "retake": mild[:, 2],
        "harsh": harsh[:, 2],
        "turn": turned - own,
    }
    rows = {name: d.astype(np.float64) for name, d in differences.items()}
    return Prior(own.mean(axis=0), {name: d.T @ d / len(d) for name, d in rows.items()})


if __name__ == "__main__":
    fit().save()
