"""Small, seeded pictures and vectors for tests."""

from functools import cache

import numpy as np
from PIL import Image

from wold_index.features.synthesis import sample_textures


@cache
def textures(count=12, size=256):
    return sample_textures(count, size)


def noise(seed, height=32, width=None):
    """A picture whose descriptor differs clearly from that of any other seed."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((height, width or height))
    wave = np.sin(rows * rng.uniform(0, 2) + columns * rng.uniform(0, 2)) * rng.uniform(5, 60)
    return (128 + wave + rng.normal(0, rng.uniform(3, 20), wave.shape)).clip(0, 255).astype("u1")


def gammas(count, seed=0):
    return np.random.default_rng(seed).rayleigh(3, (count, 32)).astype(np.float32)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def save_textures(folder, count=12, size=256):
    for name, pixels in textures(count, size).items():
        save(folder / f"{name}.png", pixels)
    return folder


def ids_of(index, where=None):
    return sorted(index.scan(where)["id"].to_pylist())
