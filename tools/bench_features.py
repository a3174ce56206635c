"""Every feature, on a small and a large index. python -m tools.bench_features [90k]"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import wold_index as wi
from tools import datasets
from tools.bench_builds import aerial_index
from tools.bench_index import COMMAND, query_tiles, scratch_copy
from tools.report import print_rows
from tools.timing import Figure, best_seconds, spelled


def once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def feature_seconds(index: wi.Index) -> Iterator[tuple[str, float]]:
    """Seconds a call, on one thread unless the call is a bulk one. It writes to `index`."""
    tiles, rng = query_tiles(40), np.random.default_rng(0)
    every = index.scan()["id"].to_pylist()
    ids = [every[row] for row in rng.choice(len(every), len(tiles))]
    values = index.scan()["randomness"].to_numpy()
    rare, half = ({"$randomness": {"le": float(v)}} for v in np.quantile(values, [0.001, 0.5]))

    def each(search: Callable[..., wi.Hits], queries: Any = tiles, **options: Any) -> float:
        calls = best_seconds(lambda: [search(q, **options).ids for q in queries], rounds=2)
        return calls[0] / len(queries)

    yield "search by image", each(index.search)
    yield "by id", each(index.search_by_id, ids)
    yield "by vector", each(index.search_by_vector, wi.gabor_gamma(np.stack(tiles)))
    yield "by id, k = 1,000", each(index.search_by_id, ids, k=1000)
    yield "by id, ranking `wold`", each(index.search_by_id, ids, ranking="wold")
    yield "by id, `where` at 0.1%", each(index.search_by_id, ids, where=rare)
    yield "by id, `where` at 50%", each(index.search_by_id, ids, where=half)
    novel = ({"$randomness": {"lt": 0.5 + step * 1e-6}} for step in count())
    yield (
        "by id, a new `where` each time",
        each(lambda q: index.search_by_id(q, where=next(novel)), ids),
    )
    yield "by image, rotation", each(index.search, rotation_invariant=True)
    yield "by id, rotation", each(index.search_by_id, ids, rotation_invariant=True)
    yield "by id, `expand`", each(index.search_by_id, ids, expand=True)
    yield "by image, three `scales`", each(index.search, scales=(0.7, 1, 1.4))
    yield "by id, `group_by`", each(index.search_by_id, ids, group_by="source")
    yield 'by id, `candidates="all"`', each(index.search_by_id, ids[:1], candidates="all")
    many = np.stack(tiles * 25)
    yield (
        "`search_many`, an image, all cores",
        best_seconds(lambda: index.search_many(many), rounds=2)[0] / len(many),
    )
    yield "`get` of 40 ids", best_seconds(lambda: index.get(ids))[0]
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(tiles[0]).save(query := f"{folder}/query.png")
        command = [*COMMAND, "search", str(index.path), query, "--rotation-invariant", "--expand"]
        command += ["--where", '{"$randomness": {"lt": 0.5}}']
        yield (
            "the command, with rotation, `expand` and `where`",
            best_seconds(
                lambda: subprocess.run(command, check=True, capture_output=True), rounds=2
            )[0],
        )
        yield "`export`", once(lambda: index.export(Path(folder, "out.parquet")))
    yield "`verify`", once(index.verify)
    yield (
        "`update_metadata` of one",
        min(once(lambda i=i: index.update_metadata(i, {"n": 1})) for i in ids[:5]),
    )
    for power in range(min(13, len(every).bit_length() - 6), 5, -2):
        index.add(np.resize(many, (2**power, 128, 128)))
    yield "by id, after adds that leave many segments", each(index.search_by_id, ids)
    doomed = sorted(set(every[::3]) - set(ids))
    yield "`delete` of a third", once(lambda: index.delete(doomed))
    yield "by id, after that", each(index.search_by_id, ids)
    yield "`delete` of one", min(once(lambda i=i: index.delete(i)) for i in ids[:5])
    yield "`compact`", once(index.compact)


def inputs() -> Iterator[Figure]:
    """Builds and queries whose cost lies in the pictures."""
    with tempfile.TemporaryDirectory() as name:
        folder, paths = Path(name), datasets.data_folder() / "aerial" / "ucmerced"
        seconds = once(lambda: wi.Index.build(folder / "small", paths))
        index = wi.Index.open(folder / "small")
        yield Figure(f"build of {len(index):,} 256×256 JPEGs, whole", spelled(seconds))
        yield Figure("adding that folder again", spelled(once(lambda: index.add(paths))))
        pictures = [
            np.asarray(Image.open(p).resize((250, 250))) for p in sorted(paths.glob("*/*"))[:384]
        ]
        mosaic = np.reshape(pictures, (16, 24, 250, 250, 3)).transpose(0, 2, 1, 3, 4)
        Image.fromarray(mosaic.reshape(4000, 6000, 3)).save(
            photo := folder / "photo.jpg", quality=90
        )
        for what, options in [
            ("whole", {}),
            ("in tiles", {"tile": 128}),
            ("`max_side=1024`", {"max_side": 1024}),
        ]:
            index = wi.Index.build(folder / "photos", paths / "forest", overwrite=True, **options)
            seconds = once(lambda i=index: i.add(photo))
            yield Figure(f"adding a 24-megapixel JPEG, {what}", spelled(seconds))
        tile = query_tiles(1)[0]
        index = wi.Index.build(folder / "same", [np.tile(tile, (16, 16))] * 200, tile=128)
        seconds = best_seconds(lambda: index.search(tile).ids)[0]
        yield Figure(f"search by image among {len(index):,} copies of it", spelled(seconds))


def figures(large: str = "1M") -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        small = wi.Index.build(Path(folder, "small"), datasets.data_folder() / "brodatz", tile=128)
        with scratch_copy(aerial_index(large)) as big:
            rows = zip(list(feature_seconds(small)), feature_seconds(big), strict=True)
            for (work, few), (_, many) in rows:
                yield Figure(work, f"{spelled(few)} / {spelled(many)}")
    yield from inputs()


if __name__ == "__main__":
    print_rows(figures(*sys.argv[1:]))
