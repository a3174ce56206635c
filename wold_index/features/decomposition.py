"""The Wold decomposition of a picture, by its spectrum (Liu and Picard 1996, section 2.2).

Peaks of the spectrum are harmonic, lines through its origin are evanescent, and the continuous
background is indeterministic. Each frequency is shared among the three in proportion to their
estimated power there.
"""

import itertools
from typing import NamedTuple

import numpy as np
import scipy.fft

from wold_index.errors import ImageError
from wold_index.features.singularities import spectral_shares
from wold_index.images.picture import MIN_SIDE
from wold_index.parallel import map_threads

# Larger pictures are decomposed in blocks that fade into each other. That keeps the time linear,
# and follows a pattern whose period or direction drifts across the picture.
_BLOCK, _OVERLAP = 320, 48
# A block is padded by half, to give its waves room to wrap round without a jump.
_PADDING = 1.5
# Rounds of continuing the waves and streaks into the padding. Without them, they fade at the edges.
_ROUNDS = 8


class Decomposition(NamedTuple):
    """Three float32 images that add up to the picture. The last one holds its mean."""

    harmonic: np.ndarray
    evanescent: np.ndarray
    indeterministic: np.ndarray


def decompose(grey: np.ndarray, *, threads: int | None = None) -> Decomposition:
    """Split (h, w) grey levels into their periodic, streaked and random parts."""
    grey = np.asarray(grey, np.float32)
    if grey.ndim != 2 or min(grey.shape) < MIN_SIDE:
        raise ImageError(
            f"decomposing needs grey levels of at least {MIN_SIDE}×{MIN_SIDE}, "
            f"not an array of the shape {grey.shape}"
        )
    if not np.isfinite(grey).all():
        raise ImageError("decomposing needs finite grey levels, not NaN or infinity")

    blocks = list(itertools.product(*map(_spans, grey.shape)))
    results = map_threads(
        _split, (grey[rows, columns] for (rows, _), (columns, _) in blocks), threads
    )
    parts = np.zeros((2, *grey.shape), np.float32)
    for ((rows, down), (columns, across)), result in zip(blocks, results, strict=True):
        parts[:, rows, columns] += result * (down[:, None] * across)
    return Decomposition(parts[0], parts[1], grey - parts[0] - parts[1])


def _spans(length: int) -> list[tuple[slice, np.ndarray]]:
    """Equal, overlapping spans that cover one side, with weights that add up to 1 everywhere."""
    count = max(-((_OVERLAP - length) // (_BLOCK - _OVERLAP)), 1)
    size = _OVERLAP - (_OVERLAP - length) // count
    starts = np.linspace(0, length - size, count).round().astype(int)
    spans = [slice(start, start + size) for start in starts]
    ramp = np.minimum(np.arange(size), np.arange(size)[::-1]).astype(np.float32) + 1
    cover = np.zeros(length, np.float32)
    for span in spans:
        cover[span] += ramp
    return [(span, ramp / cover[span]) for span in spans]


def _split(block: np.ndarray) -> np.ndarray:
    """The harmonic and the evanescent part of one block, as (2, h, w)."""
    height, width = block.shape
    if np.ptp(block) == 0:
        return np.zeros((2, height, width), np.float32)
    block = block - np.float32(block.mean(dtype=np.float64))
    contrast = np.abs(block).max()
    block /= contrast
    shape = tuple(scipy.fft.next_fast_len(int(_PADDING * side), real=True) for side in block.shape)
    shares = spectral_shares(block, shape)[..., : shape[1] // 2 + 1]

    deterministic = shares.sum(axis=0)
    previous = padded = np.zeros(shape, np.float32)
    padded[:height, :width] = block
    for _ in range(_ROUNDS if deterministic.any() else 0):
        continued = scipy.fft.irfft2(scipy.fft.rfft2(padded) * deterministic, shape)
        padded, previous = continued + 0.7 * (continued - previous), continued  # with momentum
        padded[:height, :width] = block
    return scipy.fft.irfft2(scipy.fft.rfft2(padded) * shares, shape)[:, :height, :width] * contrast
