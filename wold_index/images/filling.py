"""Fill nodata smoothly, so that its outline is not mistaken for texture.

Pull-push interpolation (Gortler et al., "The Lumigraph", 1996): halve the picture, averaging only
known pixels, until none is unknown; then give each gap the value of the level above it.
"""

import numpy as np

from wold_index.compiled import kernel
from wold_index.images.picture import Picture


def fill_invalid(picture: Picture) -> Picture:
    """Gaps continue the grey around them and take the mean colour. Valid pixels do not change."""
    valid = picture.valid
    if valid is None:
        return picture
    valid = np.array(valid, order="C")
    known = np.count_nonzero(valid)
    grey = np.where(valid, picture.grey, np.float32(0))
    if known:
        _fill(grey, valid)
    rgb = picture.rgb
    if rgb is not None:
        rgb, gaps = rgb.copy(), ~valid
        for band in np.moveaxis(rgb, 2, 0):
            np.copyto(band, round(band[valid].sum() / max(known, 1)), where=gaps)
    return Picture(grey, valid, rgb)


def _fill(grey: np.ndarray, valid: np.ndarray) -> None:
    shape = ((grey.shape[0] + 1) // 2, (grey.shape[1] + 1) // 2)
    coarse, coarse_valid = np.zeros(shape, np.float32), np.zeros(shape, bool)
    if _pull(grey, valid, coarse, coarse_valid):
        _fill(coarse, coarse_valid)
    _push(coarse, grey, valid)


@kernel()
def _pull(grey: np.ndarray, valid: np.ndarray, coarse: np.ndarray, known: np.ndarray) -> int:
    """The mean of the valid pixels in each 2×2 block. Returns how many blocks have none."""
    gaps = 0
    for y in range(coarse.shape[0]):
        for x in range(coarse.shape[1]):
            total, count = 0.0, 0
            for v in range(2 * y, min(2 * y + 2, grey.shape[0])):
                for u in range(2 * x, min(2 * x + 2, grey.shape[1])):
                    total += grey[v, u] * valid[v, u]
                    count += valid[v, u]
            coarse[y, x] = total / max(count, 1)
            known[y, x] = count > 0
            gaps += count == 0
    return gaps


@kernel()
def _push(coarse: np.ndarray, grey: np.ndarray, valid: np.ndarray) -> None:
    """Bilinear interpolation of `coarse` at each invalid pixel."""
    last_y, last_x = coarse.shape[0] - 1, coarse.shape[1] - 1
    for y in range(grey.shape[0]):
        near, far = coarse[y // 2], coarse[min(max(y // 2 + 2 * (y % 2) - 1, 0), last_y)]
        for x in range(grey.shape[1]):
            if not valid[y, x]:
                u, w = x // 2, min(max(x // 2 + 2 * (x % 2) - 1, 0), last_x)
                grey[y, x] = (9.0 * near[u] + 3.0 * near[w] + 3.0 * far[u] + far[w]) / 16
