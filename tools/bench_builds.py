"""Offline builds: memory, linearity, two cores, and a huge TIFF. python -m tools.bench_builds

Each build runs in a process of its own, whose private memory is watched. That needs Linux.
"""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

import wold_index as wi
from tools import datasets
from tools.report import print_rows
from tools.timing import Comparison, Figure, spelled

HUGE_SIDE = 30_000
# On a shared host no run this long is undisturbed, so the mean of many says more than the best.
ROUNDS = 12


def index_path(name: str) -> Path:
    return datasets.CACHE / f"aerial-{name}.wold"


def aerial_index(name: str) -> wi.Index:
    """The full index of Aerial-90k or Aerial-1M. It is kept in .cache/."""
    if not (index_path(name) / "manifest.json").exists():
        build_aerial(index_path(name), name)
    return wi.Index.open(index_path(name))


def as_tiles(batches: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    return (tile for batch in batches for tile in (batch + 0.5).astype(np.uint8))


def build_aerial(
    path: Path, name: str, count: int | None = None, threads: int | None = None
) -> None:
    tiles = islice(as_tiles(datasets.aerial_tiles(name)), count)
    wi.Index.build(path, tiles, threads=threads, overwrite=True)


def build_files(path: Path, images: Any, stride: int | None, threads: int | None = None) -> None:
    """Without a stride, the pictures are whole."""
    tile = stride and datasets.TILE
    wi.Index.build(path, images, tile=tile, stride=stride, threads=threads, overwrite=True)


def watched(build: Callable[..., None], *arguments: Any) -> tuple[float, float]:
    """The seconds that a build takes in a warm process, and that process's most private GB."""
    context = multiprocessing.get_context("spawn")
    seconds = context.Value("d")
    process = context.Process(target=_timed, args=(seconds, build, *arguments))
    process.start()
    most = 0
    while process.is_alive():
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        most = max(most, int(found[1]) if found else 0)
        time.sleep(0.05)
    assert process.exitcode == 0
    return seconds.value, most * 1024 / 1e9


def _timed(seconds: Any, build: Callable[..., None], *arguments: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:  # loads the kernels
        wi.Index.build(Path(folder, "warm"), datasets.aerial_paths()[:2], tile=128)
    start = time.perf_counter()
    build(*arguments)
    seconds.value = time.perf_counter() - start


def two_core_round(images: Any, stride: int | None) -> tuple[float, float, float, int]:
    """The seconds that a build takes on one thread, on two, and on one beside a second such build;
    and its items. Those two share only the machine, so they show what its second core is worth."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:

        def seconds(name: str, threads: int = 1) -> float:
            return watched(build_files, Path(folder, name), images, stride, threads)[0]

        one, two = seconds("one"), seconds("two", 2)
        beside = sum(pool.map(seconds, ["left", "right"])) / 2
        return one, two, beside, len(wi.Index.open(Path(folder, "two")))


def comparisons() -> Iterator[Comparison]:
    small_files = datasets.data_folder() / "aerial" / "ucmerced"
    for what, images, stride, floor in [
        ("tiles", datasets.aerial_paths()[::2], datasets.AERIAL_STRIDE, 1.8),
        ("whole 256×256 JPEGs", small_files, None, None),
    ]:
        rounds = [two_core_round(images, stride) for _ in range(ROUNDS)]
        one, two, beside, count = np.mean(rounds, axis=0)
        yield Comparison(f"build of {count:,.0f} {what} on two cores", "one core", two, one, floor)
        yield Comparison(
            "control: two such builds at once, a core each", "in turn", beside, 2 * one
        )


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        small = watched(build_aerial, Path(folder, "small"), "1M", 100_000)
        large = watched(build_aerial, index_path("1M"), "1M")
        yield Figure("build of 100,000 streamed tiles", f"{spelled(small[0])}, {small[1]:.2f} GB")
        yield Figure(
            "build of 1,000,000 streamed tiles",
            f"{spelled(large[0])} ({large[0] / small[0]:.1f} times as long), {large[1]:.2f} GB",
            "linear, under 1.5 GB",
        )
        memory = watched(build_aerial, Path(folder, "small"), "1M", None, 16)[1]
        yield Figure("the same on 16 threads", f"{memory:.2f} GB", "under 1.5 GB")
        _write_huge(file := Path(folder, "huge.tif"))
        seconds, memory = watched(build_files, Path(folder, "huge"), file, datasets.TILE)
        yield Figure(
            f"build of a 30,000×30,000 tiled TIFF, {(HUGE_SIDE // 128) ** 2:,} tiles",
            f"{spelled(seconds)}, {memory:.2f} GB",
            "never read whole",
        )


def _write_huge(file: Path) -> None:
    """Aerial tiles side by side, at 256 pixels each."""
    blocks = np.stack(list(islice(as_tiles(datasets.aerial_tiles("90k")), 0, 8000, 2)))
    blocks = blocks.reshape(-1, 2, 2, 128, 128).transpose(0, 1, 3, 2, 4).reshape(-1, 256, 256)
    count = (-(-HUGE_SIDE // 256)) ** 2
    tiles = (np.roll(blocks[n % len(blocks)], n // len(blocks), 0) for n in range(count))
    tifffile.imwrite(file, tiles, shape=(HUGE_SIDE,) * 2, dtype=np.uint8, tile=(256, 256))


if __name__ == "__main__":
    print_rows(comparisons(), figures())
