"""Print the tables of docs/quality.md.

    python -m tools.quality [TABLE ...]

All but `factors`, `ablation` and `bias` use the public API alone.
The exit status is 1 if a floor is missed.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image

import wold_index as wi
from tools import datasets
from tools.quality_changes import as_bytes, badly_exposed, retaken, turned, zoomed
from tools.quality_metric import SETS, ablation, bias
from wold_index.ranking import comparison

TILE = datasets.TILE
Row = tuple[Any, ...]


class Labelled:
    """An index whose ids are the row numbers of `labels`."""

    def __init__(self, index: wi.Index, labels: np.ndarray) -> None:
        self.index, self.labels = index, labels

    def rates(self, queries: Iterable[Any] | None = None, **options: Any) -> np.ndarray:
        """Each item's retrieval rate: by id, or by its changed copy, with the item left out."""
        rates = []
        for row, query in enumerate([None] * len(self.labels) if queries is None else queries):
            classmates = self.labels == self.labels[row]
            count = int(classmates.sum()) - 1
            if query is None:
                hits = self.index.search_by_id(str(row), count, **options)
            else:
                hits = self.index.search(query, count + 1, **options)
            found = [int(id_) for id_ in hits.ids if int(id_) != row][:count]
            rates.append(100 * classmates[found].mean())
        return np.array(rates)

    def rate(self, queries: Iterable[Any] | None = None, **options: Any) -> float:
        return float(self.rates(queries, **options).mean())


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


def new_path() -> Path:
    return Path(tempfile.mkdtemp(dir=scratch().name)) / "index.wold"


def built(tiles: Any, labels: np.ndarray, **choices: Any) -> Labelled:
    return Labelled(wi.Index.build(new_path(), tiles, **choices), labels)


@cache
def tiles_of(name: str) -> tuple[np.ndarray, np.ndarray]:
    tiles, labels = SETS[name]()
    return as_bytes(tiles), labels


@cache
def indexed(name: str = "Brodatz-1008", preset: str = "default") -> Labelled:
    return built(*tiles_of(name), preset=preset)


@cache
def pictures() -> list[np.ndarray]:
    paths = (datasets.data_folder() / "brodatz" / f"D{number}.png" for number in range(1, 113))
    return [np.asarray(Image.open(path).convert("L")) for path in paths]


@cache
def changed(change: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [change(tile.astype(np.float32), rng) for tile in tiles_of("Brodatz-1008")[0]]


@cache
def turned_tiles() -> tuple[list[np.ndarray], np.ndarray]:
    angles = np.random.default_rng(0).uniform(0, 360, 9 * len(pictures()))
    tiles = []
    for row, angle in enumerate(angles):
        picture = pictures()[row // 9].astype(np.float32)
        top, left = ((side - 3 * TILE) // 2 for side in picture.shape)
        tiles.append(turned(picture, left + row % 3 * TILE, top + row % 9 // 3 * TILE, TILE, angle))
    return tiles, angles


@cache
def whole_images() -> wi.Index:
    return wi.Index.build(new_path(), pictures())


def crops_found(
    width: int, height: int, change: Callable[[np.ndarray], Any] = np.asarray, **options: Any
) -> float:
    """The share of five random crops a picture that find it first among the whole pictures."""
    rng, found = np.random.default_rng(0), []
    for number, picture in enumerate(pictures()):
        for y, x in rng.integers(0, np.subtract(picture.shape, (height - 1, width - 1)), (5, 2)):
            crop = change(picture[y : y + height, x : x + width])
            found.append(whole_images().search(crop, 1, **options).ids == [str(number)])
    return 100 * float(np.mean(found))


def found_first(name: str) -> float:
    index, tiles = indexed(name).index, tiles_of(name)[0]
    # UC Merced holds a few pictures twice.
    best = [tiles[int(hits.ids[0])] for hits in index.search_many(tiles, 1)]
    return 100 * float((best == tiles).all(axis=(1, 2)).mean())


def targets() -> Iterator[Row]:
    yield "retrieval rate", "measured", "floor", "aim"
    brodatz, photo, paper = (indexed(preset=preset) for preset in ("default", "photo", "paper"))
    yield "Brodatz-1008", (plain := brodatz.rate()), 90, 93
    yield "… `expand=True`", brodatz.rate(expand=True), plain + 0.5, 95
    yield "… retaken queries", brodatz.rate(changed(retaken)), 80, 88
    yield '… `preset="photo"`', photo.rate(), 85, 89
    yield '… `preset="photo"`, badly exposed queries', photo.rate(changed(badly_exposed)), 85, 89
    queries, any_angle = turned_tiles()[0], {"rotation_invariant": True}
    yield (
        "… turned queries, the filter alone",
        (alone := brodatz.rate(queries, ranking="gabor", **any_angle)),
        "",
        "",
    )
    yield "… turned queries", brodatz.rate(queries, **any_angle), max(74, alone), 85
    stored = built(queries, brodatz.labels)
    yield (
        "… stored turned, the filter alone",
        (alone := stored.rate(ranking="gabor", **any_angle)),
        "",
        "",
    )
    yield "… stored turned", stored.rate(**any_angle), alone, ""
    yield "KTH-TIPS", indexed("KTH-TIPS").rate(), 49, 60
    yield "UC Merced", indexed("UC Merced").rate(), 28, 36
    for width, height, floor in (64, 64, 83), (200, 90, 93), (512, 512, 99):
        yield (
            f"a {width}×{height} crop finds its picture first",
            crops_found(width, height),
            floor,
            "",
        )
    yield "a stored image comes back first", min(map(found_first, SETS)), 100, ""
    wold, mrsar = (
        paper.rates(ranking=name).reshape(-1, 9).mean(axis=1) for name in ("wold", "mrsar")
    )
    yield '`preset="paper"`, `ranking="wold"`', wold.mean(), 72, mrsar.mean()
    for number in 3, 52:
        yield f"… on D{number}", wold[number - 1], mrsar[number - 1], ""
    tiles, labels = tiles_of("Brodatz-1008")
    yield (
        "Brodatz-1008 as dim 16-bit data",
        built(tiles.astype(np.uint16), labels).rate(),
        plain - 1,
        "",
    )
    grown = wi.Index.create(new_path())
    for row, tile in enumerate(tiles):
        grown.add(tile[None], ids=[str(row)])
    yield "Brodatz-1008 added one tile at a time", Labelled(grown, labels).rate(), plain - 1, ""


def rankings() -> Iterator[Row]:
    yield "search", "Brodatz-1008", "retaken", "badly exposed", "KTH-TIPS", "UC Merced"
    searches: list[dict[str, Any]] = [
        *({"ranking": name} for name in ("harmonic", "gabor", "mrsar", "wold")),
        *({"candidates": count} for count in (64, 256, 512, "all")),
        {},
        {"expand": True},
        {"rotation_invariant": True},
        {"preset": "photo"},
    ]
    for options in searches:
        name = ", ".join(f"`{key}={value!r}`" for key, value in options.items()) or "default"
        preset = options.pop("preset", "default")
        brodatz, *others = (indexed(each, preset) for each in SETS)
        queries = (None, changed(retaken), changed(badly_exposed))
        rates = [brodatz.rate(each, **options) for each in queries]
        yield name.replace("'", '"'), *rates, *(each.rate(**options) for each in others)


def factors() -> Iterator[Row]:
    yield "score", "Brodatz-1008", "retaken", "KTH-TIPS", "UC Merced"
    for name, weight in {"MRSAR factor": "_MRSAR", "peak factor": "_PEAKS"}.items():
        with patch.object(comparison, weight, 0.0):
            brodatz, *others = (indexed(each) for each in SETS)
            rates = brodatz.rate(), brodatz.rate(changed(retaken)), *(o.rate() for o in others)
        yield f"without the {name}", *rates


def collections() -> Iterator[Row]:
    yield "collection", "`gabor`", "`mrsar`", "`fused`", "`expand=True`"
    paths = sorted(datasets.data_folder().glob("scenes/*.jpg"))
    scenes = [np.asarray(Image.open(path).convert("L")) for path in paths]
    for name, sources, side, across in (
        ("Brodatz", pictures(), 32, 4),
        ("Brodatz", pictures(), 64, 4),
        ("Brodatz", pictures(), 128, 4),
        ("Brodatz", pictures(), 320, 2),
        ("20 photographs of scenes", scenes, 96, 3),
    ):
        tiles = []
        for source in sources:
            top, left = ((length - side * across) // 2 for length in source.shape)
            corners = side * np.indices((across, across)).reshape(2, -1).T + (top, left)
            tiles += [source[y : y + side, x : x + side] for y, x in corners]
        each = built(tiles, np.arange(len(tiles)) // across**2)
        rates = [each.rate(ranking=ranking) for ranking in ("gabor", "mrsar", "fused")]
        yield f"{name}, {across**2} tiles of {side} pixels each", *rates, each.rate(expand=True)


def options() -> Iterator[Row]:
    yield "measure", "without", "with"
    steps = [2 ** (step / 2) for step in range(-2, 3)]
    for zoom in 0.6, 1.25, 1.8:
        queries = [as_bytes(zoomed(tile, zoom)) for tile in tiles_of("Brodatz-1008")[0]]
        rates = indexed().rate(queries), indexed().rate(queries, scales=steps)
        yield f"Brodatz-1008, queries zoomed by {zoom}: `scales` from 0.5 to 2 by √2", *rates
    coloured = built(*datasets.uc_merced(colour=True))
    for weight in 0.2, 1:
        yield f"UC Merced: `colour={weight}`", coloured.rate(), coloured.rate(colour=weight)
    for name in SETS:
        yield f"{name}, top 5: two more examples", *_with_examples(indexed(name))
    framed = crops_found(256, 256, lambda crop: np.pad(crop, 20, constant_values=255))
    yield "a 256×256 crop finds its picture first: a white margin", crops_found(256, 256), framed
    errors = []
    for row, (query, angle) in enumerate(zip(*turned_tiles(), strict=True)):
        hits = indexed().index.search(query, 9, rotation_invariant=True)
        errors += [abs((hit.angle + angle + 90) % 180 - 90) for hit in hits if hit.id == str(row)]
    yield (
        "angle to a turned query's own tile: share within 5°",
        "",
        100 * np.mean(np.less(errors, 5)),
    )


def _with_examples(labelled: Labelled) -> list[float]:
    """Precision among five hits for one example and for three, leaving all three out of both."""
    rng, labels, found = np.random.default_rng(0), labelled.labels, []
    for label in labels:
        three = rng.choice(np.flatnonzero(labels == label), 3, replace=False).astype(str).tolist()
        for examples in three[:1], three:
            ids = [i for i in labelled.index.search_by_id(examples, 7).ids if i not in three][:5]
            found.append(100 * np.mean(labels[np.array(ids, int)] == label))
    return np.reshape(found, (-1, 2)).mean(axis=0).tolist()


def distances() -> Iterator[Row]:
    """Half of Brodatz's pictures are indexed, so that the other half's tiles have no match."""
    yield "`max_distance`", "matches kept", "retaken matches kept", "strangers refused"
    tiles, labels = tiles_of("Brodatz-1008")
    known = labels % 2 == 0
    held_out = known & (np.arange(len(tiles)) % 9 < 3)
    index = wi.Index.build(new_path(), tiles[known & ~held_out])
    copies = [tile for tile, wanted in zip(changed(retaken), held_out, strict=True) if wanted]
    clean, retook, strangers = (
        np.array([hits.distances[0] for hits in index.search_many(queries, 1)])
        for queries in (tiles[held_out], copies, tiles[~known])
    )
    for limit in 0.5, 0.6, 0.7, 0.8, 0.9, 1.0:
        yield limit, *(100 * s.mean() for s in (clean <= limit, retook <= limit, strangers > limit))


def main() -> None:
    makers = targets, rankings, collections, options, distances, factors, ablation, bias
    tables = {make.__name__: make for make in makers}
    parser = argparse.ArgumentParser(description="Print the tables of docs/quality.md.")
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; all by default")
    missed = []
    for name in parser.parse_args().tables or tables:
        if name not in tables:
            parser.error(f"there is no table {name!r}")
        for number, row in enumerate(tables[name]()):
            cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
            print(
                "|",
                " | ".join(cells),
                "|" if number else "|\n" + "|---" * len(row) + "|",
                flush=True,
            )
            if name == "targets" and number and row[2] and row[1] < row[2]:
                missed.append(row[0])
        print()
    if missed:
        raise SystemExit(f"under the floor: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
