"""A small colour descriptor: the means and standard deviations of CIE L*, a* and b* (sRGB, D65)."""

from functools import lru_cache

import numpy as np

from wold_index.compiled import REORDER, kernel, read_only

VERSION = 1
# Pixels looked at. A mean is then within about 3% of a standard deviation, at any region size.
SAMPLES = 1024

# Linear sRGB to XYZ, each row divided by the white point's value.
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
_LEVELS = np.arange(257) / 255  # one spare level, so that 255 can be interpolated too
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_LINEAR = _LINEAR.astype(np.float32)


def measure(grey: np.ndarray, rgb: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """`colour` (n, 6) float16: three means, then three deviations. Grey has a* = b* = 0."""
    count, height, width = grey.shape
    places = _sample_places(height, width)
    colour = np.empty((count, 6), np.float32)
    if rgb is None:
        _measure_grey(read_only(grey).reshape(count, height * width), places, colour)
    else:
        _measure_rgb(read_only(rgb).reshape(count, height * width * 3), places, colour)
    return {"colour": colour.astype(np.float16)}


@lru_cache(maxsize=64)
def _sample_places(height: int, width: int) -> np.ndarray:
    """Evenly spread pixels. Golden-ratio steps across keep them out of step with any stripes."""
    index = np.arange(SAMPLES) + 0.5
    y, x = index / SAMPLES * height, index * (5**0.5 - 1) / 2 % 1 * width
    return y.astype(np.int64) * width + x.astype(np.int64)


@kernel(fastmath=REORDER)
def _compress(t: np.float32) -> np.float32:
    """116 f(t) − 16 for CIE's f, the cube root with a linear toe; by steps that vectorize."""
    fourth = np.sqrt(np.sqrt(t))
    root = fourth * np.sqrt(np.sqrt(fourth))  # t^(5/16), then one step of Halley's method
    cube = root * root * root
    root *= (cube + t + t) / (cube + cube + t)
    return np.float32(116) * root - np.float32(16) if t > 0.008856 else np.float32(903.3) * t


@kernel(fastmath=REORDER)
def _summarize(lab: np.ndarray, channels: int, colour: np.ndarray) -> None:
    colour[:] = 0
    for channel in range(channels):
        total = square = 0.0
        for i in range(SAMPLES):
            value = np.float64(lab[channel, i] - lab[channel, 0])
            total += value
            square += value * value
        colour[channel] = lab[channel, 0] + total / SAMPLES
        colour[3 + channel] = np.sqrt(max(square / SAMPLES - (total / SAMPLES) ** 2, 0.0))


@kernel(fastmath=REORDER)
def _measure_grey(pixels: np.ndarray, places: np.ndarray, colour: np.ndarray) -> None:
    lab = np.empty((1, SAMPLES), np.float32)
    for n in range(len(pixels)):
        for i in range(SAMPLES):  # a loop of its own, in which the cache misses overlap
            lab[0, i] = pixels[n, np.uintp(places[i])]
        for i in range(SAMPLES):
            level = np.uint8(lab[0, i])
            rise = _LINEAR[level + 1] - _LINEAR[level]
            lab[0, i] = _LINEAR[level] + (lab[0, i] - np.float32(level)) * rise
        for i in range(SAMPLES):
            lab[0, i] = _compress(lab[0, i])
        _summarize(lab, 1, colour[n])


@kernel(fastmath=REORDER)
def _measure_rgb(pixels: np.ndarray, places: np.ndarray, colour: np.ndarray) -> None:
    lab = np.empty((3, SAMPLES), np.float32)
    for n in range(len(pixels)):
        for i in range(SAMPLES):
            for channel in range(3):
                lab[channel, i] = _LINEAR[pixels[n, np.uintp(3 * places[i] + channel)]]
        for i in range(SAMPLES):
            r, g, b = lab[0, i], lab[1, i], lab[2, i]
            x = _compress(_TO_XYZ[0, 0] * r + _TO_XYZ[0, 1] * g + _TO_XYZ[0, 2] * b)
            y = _compress(_TO_XYZ[1, 0] * r + _TO_XYZ[1, 1] * g + _TO_XYZ[1, 2] * b)
            z = _compress(_TO_XYZ[2, 0] * r + _TO_XYZ[2, 1] * g + _TO_XYZ[2, 2] * b)
            lab[0, i] = y
            lab[1, i] = np.float32(500 / 116) * (x - y)
            lab[2, i] = np.float32(200 / 116) * (y - z)
        _summarize(lab, 3, colour[n])
