"""A region as another camera might have taken it."""

import io

import numpy as np
from PIL import Image

from wold_index.images.picture import MIN_SIDE

# Few zooms, since each size of window needs its own Gabor weights.
_ZOOMS = (0.875, 0.9375, 1.0, 1.0, 1.07, 1.15)
# The region is brought to this deviation first, so that noise and JPEG hurt dim data no more than
# they do an ordinary picture.
_DEVIATION = 48.0


def retake(region: np.ndarray, rng: np.random.Generator, *, harsh: bool) -> np.ndarray:
    """Zoomed, blurred, exposed differently, noisy and compressed; `harsh` goes further."""
    reach = 2.0 if harsh else 1.0
    mean, gain = region.mean(), region.std() / _DEVIATION
    if gain == 0:
        return region
    copy = _zoomed((region - mean) / gain, rng.choice(_ZOOMS))
    copy = _blurred(copy, rng.uniform(0, 1.6 if harsh else 1.0))
    copy += rng.uniform(0, 3) * rng.standard_normal(copy.shape, np.float32)
    copy = _compressed(copy, int(rng.integers(70, 99))) * gain
    copy *= np.exp(reach * rng.uniform(-0.35, 0.2))
    copy = np.maximum(copy + mean * np.exp(reach * rng.uniform(-0.2, 0.2)), 0)
    if harsh:
        copy = mean * (copy / mean) ** np.exp(rng.uniform(-0.35, 0.35))
    return copy.clip(0, 255).astype(np.float32)


def _zoomed(region: np.ndarray, zoom: float) -> np.ndarray:
    """Resized by cubic interpolation, though never to under the least side."""
    height, width = (max(round(side * zoom), MIN_SIDE) for side in region.shape)
    return np.asarray(Image.fromarray(region).resize((width, height), Image.Resampling.BICUBIC))


def _blurred(region: np.ndarray, sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-4, 5) / max(sigma, 0.1)) ** 2)
    taps = (taps / taps.sum()).astype(np.float32)
    for _ in range(2):
        rows = region[np.arange(-4, len(region) + 4).clip(0, len(region) - 1)]
        region = np.sum([tap * rows[at : at + len(region)] for at, tap in enumerate(taps)], 0).T
    return np.ascontiguousarray(region)


def _compressed(region: np.ndarray, quality: int) -> np.ndarray:
    """JPEG's damage, added to a region of any range."""
    low, high = region.min(), region.max()
    step = max((high - low) / 255, 1)
    saved = io.BytesIO()
    Image.fromarray(np.rint((region - low) / step).astype(np.uint8)).save(
        saved, "JPEG", quality=quality
    )
    return np.asarray(Image.open(saved, formats=["JPEG"]), np.float32) * step + low
