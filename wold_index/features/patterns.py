"""Histograms of local sign patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

import numpy as np

VERSION = 1
WIDTH = 20


def measure(regions: np.ndarray) -> dict[str, np.ndarray]:
    """`patterns` (n, 20) float16."""
    n, h, w = regions.shape
    out = np.zeros((n, 2, 10))
    for i, r in enumerate((1, 2)):
        ring = [(0, r), (-r, r), (-r, 0), (-r, -r), (0, -r), (r, -r), (r, 0), (r, r)]
        centre = regions[:, r:-r, r:-r]
        bits = [regions[:, r + y : h - r + y, r + x : w - r + x] > centre for y, x in ring]
        changes = sum((bits[k] != bits[k - 1]).view(np.uint8) for k in range(8))
        code = np.where(changes <= 2, sum(b.view(np.uint8) for b in bits), 9)
        for row in range(n):
            out[row, i] = np.bincount(code[row].ravel(), minlength=10) / code[row].size
    return {"patterns": np.sqrt(out).reshape(n, WIDTH).astype(np.float16)}
