"""The changes that make a query differ from its stored tile.

They are written apart from the package's own retaken copies, which they must not merely repeat.
"""

import io

import numpy as np
from PIL import Image
from scipy import ndimage


def retaken(tile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Zoom e^±0.15, blur σ 0–0.8, contrast e^(−0.35…0.2), offset ±20, noise σ 0–3, JPEG 70–98."""
    pixels = ndimage.gaussian_filter(
        zoomed(tile, np.exp(rng.uniform(-0.15, 0.15))), rng.uniform(0, 0.8)
    )
    level = pixels.mean()
    pixels = (pixels - level) * np.exp(rng.uniform(-0.35, 0.2)) + level + rng.uniform(-20, 20)
    return _jpeg(pixels + rng.normal(0, rng.uniform(0, 3), pixels.shape), rng.integers(70, 99))


def badly_exposed(tile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gamma 1.2, gain 0.8, +10, blur σ 0.7, noise σ 2 and JPEG 85."""
    pixels = ndimage.gaussian_filter(0.8 * 255 * (tile / 255) ** 1.2 + 10, 0.7)
    return _jpeg(pixels + rng.normal(0, 2, pixels.shape), 85)


def turned(picture: np.ndarray, x: int, y: int, side: int, angle: float) -> np.ndarray:
    """The tile at (x, y), cut after turning the picture about its centre (cubic spline)."""
    spare = side // 4 + 8
    around = picture[y - spare : y + side + spare, x - spare : x + side + spare]
    return as_bytes(ndimage.rotate(around, angle, reshape=False)[spare:-spare, spare:-spare])


def zoomed(pixels: np.ndarray, zoom: float) -> np.ndarray:
    size = tuple(round(side * zoom) for side in pixels.shape[::-1])
    image = Image.fromarray(pixels.astype(np.float32))
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


def _jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    saved = io.BytesIO()
    Image.fromarray(as_bytes(pixels)).save(saved, "JPEG", quality=int(quality))
    return np.asarray(Image.open(saved))
