"""Copy scattered records out of a mapped file."""

import numpy as np

from wold_index.backends.simd import prefetch
from wold_index.compiled import kernel

# Waiting for memory is most of the cost, so records this far ahead are already on their way.
_AHEAD = 8
_LINE_WORDS = 16


@kernel()
def gather(words: np.ndarray, rows: np.ndarray, out: np.ndarray, places: np.ndarray) -> None:
    """out[places] = words[rows], for records as rows of uint32."""
    width = words.shape[1]
    for i in range(len(rows)):
        ahead = rows[min(i + _AHEAD, len(rows) - 1)] * width
        for word in range(0, width + _LINE_WORDS - 1, _LINE_WORDS):
            prefetch(words, ahead + word)
        source, target = words[rows[i]], out[places[i]]
        for word in range(width):
            target[word] = source[word]
