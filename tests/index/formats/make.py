"""Store a small index of the current format version: python -m tests.index.formats.make"""

from pathlib import Path

import numpy as np

import wold_index as wi
from wold_index.storage.manifest import FORMAT_VERSION

if __name__ == "__main__":
    here = Path(__file__).parent
    names = [{"name": f"número {number}"} for number in range(6)]
    index = wi.Index.build(
        here / f"version-{FORMAT_VERSION}", np.load(here / "pixels.npy"), metadata=names
    )
    index.delete("3")
    (index.path / "lock").unlink()
