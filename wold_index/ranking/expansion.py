"""Query expansion by diffusion (Zhou and others, 2003, "Ranking on data manifolds").

The query and its best hits form a graph of near neighbours. A hit that many short paths join to
the query moves up, and one that is near the query but belongs with other items moves down.
"""

import numpy as np

HITS = 96
# Edges fade on the scale of each end's distance to this neighbour, and this sharply.
_NEIGHBOUR = 6
_SHARPNESS = 7.0
# The share of what reaches a hit that it passes on.
_ONWARD = 0.95
# Hits reached by less than this share of the most keep their order: so little says nothing.
_FAINT = 0.1


def diffused_order(examples: np.ndarray, hits: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The hits' new order, from their points and distances. Those at 0 stay first."""
    points = np.vstack([examples, hits])
    lengths = np.square(points).sum(axis=1)
    squares = np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 0)
    reach = np.sqrt(np.sort(squares, axis=1)[:, min(_NEIGHBOUR, len(points) - 1)]) + 0.01
    # The cap keeps the graph connected, and its numbers normal.
    edges = np.exp(-np.minimum(_SHARPNESS * squares / np.outer(reach, reach), 50))
    np.fill_diagonal(edges, 0)
    degrees = edges.sum(axis=1)
    sources = np.sqrt(degrees) * (np.arange(len(points)) < len(examples))
    reached = np.linalg.solve(np.diag(degrees) - _ONWARD * edges, sources)[len(examples) :]
    return np.argsort(distances / (reached / reached.max() + _FAINT), kind="stable")
