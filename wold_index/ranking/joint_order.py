"""Liu and Picard's joint order (1996, section 3.6)."""

import numpy as np

from wold_index.ranking.harmonic import peak_similarities


def order_numbers(distances: np.ndarray) -> np.ndarray:
    """Each item's place by ascending distance, from 1. Equal distances share a number."""
    return 1 + np.searchsorted(np.sort(distances), distances)


def joint_order(similarities: np.ndarray, distances: np.ndarray, posterior: float) -> np.ndarray:
    """O_h·p + O_r·(1 − p), from peak similarities, MRSAR distances and the query's p(harmonic)."""
    return posterior * order_numbers(-similarities) + (1 - posterior) * order_numbers(distances)


def wold_order(
    query: np.ndarray, candidates: np.ndarray, distances: np.ndarray, posterior: float
) -> np.ndarray:
    """The joint order numbers of candidates, from the peak sets and their MRSAR distances."""
    if posterior == 0:
        return order_numbers(distances).astype(np.float64)
    return joint_order(peak_similarities(query, candidates, align=True), distances, posterior)
