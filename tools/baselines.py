"""The three older methods of Liu and Picard's Fig. 13, each as a matrix of distances.

They are written from the methods' usual definitions, not from their authors' code.
Each takes (n, 128, 128) grey levels.
"""

import numpy as np
import pywt
from scipy import fft, ndimage
from scipy.spatial.distance import cdist

# The paper stores 81 kB of these for 1,008 tiles, which is twenty float32 each.
_COMPONENTS = 20
_TRAINING_TILES = 100

_WAVELET = "db8"  # Daubechies' 16 taps
_LEAST_SIDE = 16
# A channel is split while its energy is this share of the largest at its scale.
_SPLIT_SHARE = 0.3
_CHANNELS = 5

_WINDOW_POWERS = range(1, 6)
_DIRECTION_BINS, _LEAST_GRADIENT = 16, 12


def shift_invariant_pca(tiles: np.ndarray) -> np.ndarray:
    """Picard and Kabir (1993): L2 between the main components of the DFT's magnitudes."""
    centred = tiles - tiles.mean(axis=(1, 2), keepdims=True)
    magnitudes = np.abs(fft.fft2(centred)).reshape(len(tiles), -1)
    training = magnitudes[np.random.default_rng(0).permutation(len(tiles))[:_TRAINING_TILES]]
    axes = np.linalg.svd(training - training.mean(axis=0), full_matrices=False)[2]
    components = magnitudes @ axes[:_COMPONENTS].T
    return cdist(components, components)


def tree_structured_wavelets(tiles: np.ndarray) -> np.ndarray:
    """Chang and Kuo (1993): energies in the dominant leaves of the query's own wavelet tree.

    Each channel is weighted by the inverse of its variance over the collection.
    """
    level = {"": tiles - tiles.mean(axis=(1, 2), keepdims=True)}
    energies, is_leaf = [], []
    split = {"": np.ones(len(tiles), bool)}
    while (side := next(iter(level.values())).shape[-1] // 2) >= _LEAST_SIDE:
        children = {}
        for path, channel in level.items():
            low, high = pywt.dwt2(channel, _WAVELET, "periodization")
            children |= {path + name: part for name, part in zip("ahvd", (low, *high), strict=True)}
        level = children
        own = np.array([np.abs(channel).mean(axis=(1, 2)) for channel in level.values()])
        reached = np.array([split[path[:-1]] for path in level])
        strong = own >= _SPLIT_SHARE * np.where(reached, own, 0).max(axis=0)
        splits = reached & strong & (side > _LEAST_SIDE)
        split = dict(zip(level, splits, strict=True))
        energies.append(own)
        is_leaf.append(reached & ~splits)
    energy = np.concatenate(energies)
    dominant = np.argsort(-energy * np.concatenate(is_leaf), axis=0)[:_CHANNELS].T
    scaled = energy / energy.std(axis=1, keepdims=True)
    return np.array(
        [
            np.square(scaled[channels] - scaled[channels, query, None]).sum(axis=0)
            for query, channels in enumerate(dominant)
        ]
    )


def tamura(tiles: np.ndarray) -> np.ndarray:
    """Tamura, Mori and Yamawaki (1978), compared as in QBIC: L2 weighted by inverse variance."""
    features = np.array([(coarseness(t), contrast(t), directionality(t)) for t in tiles])
    return cdist(features, features, "seuclidean", V=features.var(axis=0))


def coarseness(tile: np.ndarray) -> float:
    """The mean, over pixels, of the window size at which neighbouring windows differ most."""
    steps = []
    for power in _WINDOW_POWERS:
        half = 2 ** (power - 1)
        means = np.pad(ndimage.uniform_filter(tile, 2 * half), half, "reflect")
        across = means[half:-half, 2 * half :] - means[half:-half, : -2 * half]
        down = means[2 * half :, half:-half] - means[: -2 * half, half:-half]
        steps.append(np.maximum(np.abs(across), np.abs(down)))
    return float(np.mean(2.0 ** np.take(_WINDOW_POWERS, np.argmax(steps, axis=0))))


def contrast(tile: np.ndarray) -> float:
    """σ over the fourth root of the kurtosis."""
    squares = np.square(tile - tile.mean(), dtype=np.float64)
    return float(squares.mean() / np.mean(squares**2) ** 0.25) if squares.any() else 0.0


def directionality(tile: np.ndarray) -> float:
    """How closely the strong gradients' directions gather round the commonest one."""
    across, down = ndimage.prewitt(tile, 1), ndimage.prewitt(tile, 0)
    strong = (np.abs(across) + np.abs(down)) / 2 >= _LEAST_GRADIENT
    bins = np.rint(np.arctan2(down, across)[strong] / np.pi * _DIRECTION_BINS).astype(int)
    counts = np.bincount(bins % _DIRECTION_BINS, minlength=_DIRECTION_BINS)
    half = _DIRECTION_BINS // 2
    away = (np.arange(_DIRECTION_BINS) - counts.argmax() + half) % _DIRECTION_BINS - half
    return float(1 - 3 * np.average((away / half) ** 2, weights=counts)) if counts.any() else 0.0
