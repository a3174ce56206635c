import os
import subprocess
import sys

SCRIPT = """
import zlib, numpy as np, wold_index as wi
pixels = np.random.default_rng(0).integers(0, 256, (16, 128, 128, 3), np.uint8)
for name, values in wi.describe(list(pixels)).fields.items():
    print(name, zlib.crc32(values.tobytes()))
"""


def test_fresh_and_cached_kernels_agree_to_the_bit(tmp_path):
    """Or a first build would differ from its own workers', and from its resumption."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
        for _ in range(2)
    )
    assert list(tmp_path.rglob("*.nbc")) and "gamma" in fresh
    assert cached == fresh
