"""A region as another camera might have taken it."""

import math
from typing import Any

import numpy as np
from PIL import Image

from wold_index.compiled import REORDER, kernel, read_only
from wold_index.features.spectra import moments
from wold_index.images.picture import MIN_SIDE

# Few zooms, since each size of window needs its own Gabor weights.
_ZOOMS = (0.875, 0.9375, 1.0, 1.0, 1.07, 1.15)
# The region is brought to this deviation first, so that noise and JPEG hurt dim data no more than
# they do an ordinary picture.
_DEVIATION = 48.0
_BLUR_REACH = 4


def retake(region: np.ndarray, rng: np.random.Generator, *, harsh: bool) -> np.ndarray:
    """Zoomed, blurred, exposed differently, noisy and compressed; `harsh` goes further."""
    import imagecodecs  # its JPEG, unlike Pillow's, lets other threads run

    reach = 2.0 if harsh else 1.0
    mean, deviation = moments(region[None])[0].tolist()
    if deviation == 0:
        return region
    gain = deviation / _DEVIATION
    copy = _zoomed(region, _ZOOMS[rng.integers(len(_ZOOMS))])
    taps = _taps(rng.uniform(0, 1.6 if harsh else 1.0))
    noise = rng.uniform(0, 3), rng.standard_normal(copy.shape, np.float32)
    levels, low, step = _as_bytes(read_only(copy), mean, 1 / gain, taps, *noise)
    levels = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(levels, int(rng.integers(70, 99))))
    greys = (np.arange(256) * step + low) * gain * math.exp(reach * rng.uniform(-0.35, 0.2))
    greys = np.maximum(greys + mean * math.exp(reach * rng.uniform(-0.2, 0.2)), 0)
    if harsh:
        greys = mean * (greys / mean) ** math.exp(rng.uniform(-0.35, 0.35))
    return np.minimum(greys, 255).astype(np.float32).take(levels)


def _zoomed(region: np.ndarray, zoom: float) -> np.ndarray:
    """Resized by cubic interpolation, though never to under the least side."""
    height, width = (max(round(side * zoom), MIN_SIDE) for side in region.shape)
    if (height, width) == region.shape:
        return region
    return np.asarray(Image.fromarray(region).resize((width, height), Image.Resampling.BICUBIC))


def _taps(sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-_BLUR_REACH, _BLUR_REACH + 1) / max(sigma, 0.1)) ** 2)
    return (taps / taps.sum()).astype(np.float32)


@kernel(fastmath=REORDER)
def _as_bytes(
    region: np.ndarray, mean: float, gain: float, taps: np.ndarray, share: float, noise: np.ndarray
) -> tuple[np.ndarray, Any, Any]:
    """Blurred (region − mean) × gain, plus that share of the noise, as low + step × bytes."""
    height, width = region.shape
    result, row = np.empty((height, width), np.float32), np.empty(width + len(taps), np.float32)
    centre, low, high = np.float32(mean), np.float32(np.inf), np.float32(-np.inf)
    for y in range(height):
        target, inner = result[y], row[_BLUR_REACH:]
        for x in range(width):
            inner[x], target[x] = 0, share * noise[y, x]
        for at in range(len(taps)):
            source = region[min(max(y + at - _BLUR_REACH, 0), height - 1)]
            weight = np.float32(taps[at] * gain)
            for x in range(width):
                inner[x] += weight * (source[x] - centre)
        for x in range(_BLUR_REACH):
            row[x], inner[width + x] = inner[0], inner[width - 1]
        for at in range(len(taps)):
            shifted, weight = row[at:], taps[at]
            for x in range(width):
                target[x] += weight * shifted[x]
        for x in range(width):
            low, high = min(low, target[x]), max(high, target[x])
    levels, step = np.empty((height, width), np.uint8), max((high - low) / 255, 1.0)
    for y in range(height):
        for x in range(width):
            levels[y, x] = np.rint((result[y, x] - low) / step)
    return levels, low, step
