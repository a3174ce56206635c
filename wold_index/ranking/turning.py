"""Descriptors as they would be had the picture been turned, worked out without its pixels.

Angles are in degrees, counter-clockwise on screen. Half a turn changes no descriptor.
"""

from functools import cache

import numpy as np

from wold_index.descriptors import Descriptors
from wold_index.features.gabor import FILTERS, ORIENTATIONS, SCALES
from wold_index.features.mrsar import WIDTH
from wold_index.features.rings import ORDERS
from wold_index.ranking import mrsar

GABOR_STEP = 180 // ORIENTATIONS
STEP = 15
TURNS = np.arange(0, 180, STEP)


def turned_gamma(gamma: np.ndarray) -> np.ndarray:
    """One f_γ at each multiple of GABOR_STEP. Interpolating between them ranks worse."""
    shifts = np.add.outer(np.arange(ORIENTATIONS), np.arange(ORIENTATIONS)) % ORIENTATIONS
    turned = np.tile(gamma, (ORIENTATIONS, 1))
    sizes = gamma[:FILTERS].reshape(SCALES, ORIENTATIONS)[:, shifts]
    turned[:, :FILTERS] = sizes.transpose(1, 0, 2).reshape(ORIENTATIONS, FILTERS)
    return turned


def turned_mrsar(one: Descriptors) -> np.ndarray:
    """One item's `mrsar.ROW` at each of TURNS: exact at 0° and 90°, and approximate between."""
    maps, lower = _coefficient_maps(), np.tril_indices(WIDTH)
    factor = np.zeros((WIDTH, WIDTH))
    factor[lower] = one.mrsar_factor[0]
    turned = maps @ factor
    factors = np.linalg.cholesky(turned @ turned.transpose(0, 2, 1))[:, *lower]
    return mrsar.derive_rows((maps @ one.mrsar_mean[0]).astype(np.float32), factors)


def best_angles(bearings: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The whole angle, under 180, at which `bearings` correlate best with each row of `others`."""
    own = bearings.astype(np.float32).view(np.complex64).reshape(-1, len(ORDERS))
    turned = (own * _phases()).view(np.float32).reshape(180, -1)
    return (others.astype(np.float32) @ turned.T).argmax(axis=1)


@cache
def _phases() -> np.ndarray:
    angles = np.radians(np.arange(180))[:, None, None]
    return np.exp(-1j * angles * ORDERS).astype(np.complex64)


@cache
def _coefficient_maps() -> np.ndarray:
    """The pair (θ_across − θ_down, θ_falling − θ_rising) turns as a vector, twice as fast."""
    parts = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, -1, 0, 0], [0, 0, 1, -1]])
    maps = np.tile(np.eye(WIDTH), (len(TURNS), 1, 1))
    for matrix, angle in zip(maps, np.radians(2 * TURNS), strict=True):
        turn = np.eye(4)
        turn[2:, 2:] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        for first in range(0, WIDTH, 5):
            matrix[first : first + 4, first : first + 4] = parts.T @ turn @ parts / 2
    return maps
