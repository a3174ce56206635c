"""The calibrated metric taken apart: the ablation and sample-bias tables of tools.quality.

These score the metric alone, over all items, with no filter and no MRSAR or peak factor.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from tools import datasets
from tools.quality_changes import retaken
from wold_index.features import patterns, rings
from wold_index.features.describe import describe_regions
from wold_index.features.evidence import CONTRAST, WIDTH, gather_evidence
from wold_index.features.probes import KINDS, PROBE_LIMIT, measure_probes
from wold_index.features.recipe import Recipe
from wold_index.models import metric
from wold_index.models.prior import Prior, built_in

SETS = {
    "Brodatz-1008": datasets.brodatz,
    "KTH-TIPS": datasets.kth_tips,
    "UC Merced": datasets.uc_merced,
}
RECIPE = Recipe.for_preset("default")
_FIRST_RING = WIDTH - patterns.WIDTH
_RINGS = np.arange(_FIRST_RING, WIDTH).reshape(len(patterns.RADII), -1)
COLUMNS = {
    "γ, mean and deviation": np.arange(CONTRAST + 1),
    "MRSAR": np.arange(CONTRAST + 1, _FIRST_RING - 3),
    "harmonic scores": np.arange(_FIRST_RING - 3, _FIRST_RING),
    "sign patterns": _RINGS[:, : rings.SHAPE],
    "shape": _RINGS[:, rings.SHAPE : rings.STRENGTHS],
    "bearings' strengths and coherence": _RINGS[:, rings.STRENGTHS :],
    "radii 6 and 12": _RINGS[2:],
    "all that the rings give": _RINGS,
}


@dataclass(frozen=True)
class Measured:
    evidence: np.ndarray
    probes: np.ndarray
    labels: np.ndarray


def evidence_of(regions: Iterable[np.ndarray]) -> np.ndarray:
    described = (describe_regions(r.astype(np.float32)[None], RECIPE) for r in regions)
    return np.vstack([gather_evidence(one) for one in described])


@cache
def measured(name: str) -> Measured:
    tiles, labels = SETS[name]()
    probed = np.random.default_rng(0).permutation(len(tiles))[:PROBE_LIMIT]
    return Measured(evidence_of(tiles), measure_probes(tiles[probed], RECIPE), labels)


@cache
def retaken_evidence() -> np.ndarray:
    rng = np.random.default_rng(0)
    return evidence_of([retaken(tile, rng) for tile in datasets.brodatz()[0]])


def top(fitted: metric.Metric, queries: np.ndarray, items: Measured) -> np.ndarray:
    """(n, n) bool: each query's R nearest items, its own left out."""
    ours, theirs = (fitted.embed(x)[:, 0] / metric.UNIT for x in (queries, items.evidence))
    apart = -ours @ theirs.T
    np.fill_diagonal(apart, np.inf)
    return apart.argsort(axis=1).argsort(axis=1) < np.bincount(items.labels)[items.labels, None] - 1


def rates(hits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return 100 * (hits & (labels[:, None] == labels)).sum(axis=1) / hits.sum(axis=1)


def ablated(columns: Any = (), probed: int = PROBE_LIMIT, **constants: float) -> list[float]:
    """The rates with some columns of the evidence, or some of the metric's constants, changed."""
    kept = ~np.isin(np.arange(WIDTH), columns)
    linked = np.outer(kept, kept) | np.eye(WIDTH, dtype=bool)
    scatters = {name: scatter * linked for name, scatter in built_in().scatters.items()}
    prior = Prior(built_in().centre * kept, scatters)
    sets, copies = {name: measured(name) for name in SETS}, retaken_evidence()
    found = []
    with ExitStack() as patches:
        for name, value in {**constants, "built_in": lambda: prior}.items():
            patches.enter_context(patch.object(metric, name, value))
        for name, whole in sets.items():
            items = Measured(
                whole.evidence * kept, whole.probes * np.tile(kept, KINDS), whole.labels
            )
            fitted = metric.Metric.fit(items.evidence, items.probes[:probed])
            own = rates(top(fitted, items.evidence, items), items.labels)
            if name == "Brodatz-1008":
                found += [own[items.labels % 2 == half].mean() for half in (0, 1)]
                own = rates(top(fitted, copies * kept, items), items.labels)
            found.append(own.mean())
    return found


def ablation() -> Iterator[tuple[Any, ...]]:
    yield "metric", "D1, D3, …", "D2, D4, …", "retaken", "KTH-TIPS", "UC Merced"
    yield "whole", *ablated()
    for name, columns in COLUMNS.items():
        yield f"without {name}", *ablated(columns)
    yield "without retaken copies", *ablated(_RETAKE=0)
    yield "without neighbours", *ablated(_NEIGHBOURS=0, _SHARPENING=0)
    yield "with built-in probes alone", *ablated(probed=0)


def bias() -> Iterator[tuple[Any, ...]]:
    """Fit to one random half of a set, then to the other, so that each item is in and out once.

    Each tile is cut in four, which makes a half about as large as the sample of a large index.
    """
    yield "set", "rate of sampled queries", "of the others", "share of hits that were sampled"
    for name, load in SETS.items():
        tiles, labels = load()
        quarters = np.concatenate(
            [q for half in np.split(tiles, 2, 1) for q in np.split(half, 2, 2)]
        )
        evidence, labels = evidence_of(quarters), np.tile(labels, 4)
        found = []
        for half in np.split(np.random.default_rng(0).permutation(len(labels)), 2):
            items = Measured(evidence, measure_probes(quarters[half[:PROBE_LIMIT]], RECIPE), labels)
            hits = top(metric.Metric.fit(evidence[half], items.probes), evidence, items)
            own, share = rates(hits, labels), 100 * hits[:, half].sum() / hits.sum()
            found.append((own[half].mean(), np.delete(own, half).mean(), share))
        yield name, *np.mean(found, axis=0)
