import os
import subprocess
import sys

SCRIPT = """
import zlib, numpy as np, wold_index as wi
random = np.random.default_rng(0)
shapes = 16 * [(128, 128)] + [(32, 32), (33, 47), (55, 128), (129, 200)]
pictures = [random.integers(0, 256, (*shape, 3), np.uint8) for shape in shapes]
for name, values in wi.describe(pictures).fields.items():
    print(name, zlib.crc32(values.tobytes()))
"""
OTHER_WIDTH = """
import sys, wold_index.compiled as compiled
assert "wold_index.features.lanes" not in sys.modules
compiled.REGISTER = {8: 16, 16: 8}[compiled.REGISTER]
"""


def checksums(script, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def test_kernels_agree_to_the_bit_fresh_or_cached_and_at_either_register_width(tmp_path):
    """Or a first build would differ from its own workers', and from its resumption."""
    fresh = checksums(SCRIPT, tmp_path / "own")
    assert list(tmp_path.rglob("*.nbc")) and "gamma" in fresh
    assert checksums(SCRIPT, tmp_path / "own") == fresh
    assert checksums(OTHER_WIDTH + SCRIPT, tmp_path / "other") == fresh
