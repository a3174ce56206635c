"""Liu and Picard's joint order (1996, section 3.6)."""

import numpy as np


def order_numbers(distances: np.ndarray) -> np.ndarray:
    """Each item's place by ascending distance, from 1. Equal distances share their mean place.

    The paper says only that they share a number. Most items match no peak of a query at all, and
    the first place of that tie would rank them just behind the few that do.
    """
    _, group, sizes = np.unique(distances, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def joint_order(similarities: np.ndarray, distances: np.ndarray, posterior: float) -> np.ndarray:
    """O_h·p + O_r·(1 − p), from peak similarities, MRSAR distances and the query's p(harmonic)."""
    return posterior * order_numbers(-similarities) + (1 - posterior) * order_numbers(distances)
