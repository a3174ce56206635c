"""The calibrated metric taken apart: the ablation and sample-bias tables of tools.quality.

These score the metric alone, over all items, with no filter and no MRSAR or peak factor.
"""

from collections.abc import Iterator, Sequence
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


def evidence_of(regions: Sequence[np.ndarray]) -> np.ndarray:
    described = (describe_regions(r.astype(np.float32)[None], RECIPE) for r in regions)
    return np.vstack([gather_evidence(one) for one in described])


@cache
def measured() -> tuple[dict[str, Measured], np.ndarray]:
    """The three sets with a probe for every item, and the evidence of retaken Brodatz tiles."""
    loaded = {
        "Brodatz-1008": datasets.brodatz(),
        "KTH-TIPS": datasets.kth_tips(),
        "UC Merced": datasets.uc_merced(),
    }
    rng = np.random.default_rng(0)
    return {
        name: Measured(evidence_of(tiles), measure_probes(tiles, RECIPE), labels)
        for name, (tiles, labels) in loaded.items()
    }, evidence_of([retaken(tile, rng) for tile in loaded["Brodatz-1008"][0]])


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
    sets, copies = measured()
    found = []
    with ExitStack() as patches:
        for name, value in {**constants, "built_in": lambda: prior}.items():
            patches.enter_context(patch.object(metric, name, value))
        for name, whole in sets.items():
            items = Measured(
                whole.evidence * kept, whole.probes * np.tile(kept, KINDS), whole.labels
            )
            sample = np.random.default_rng(0).permutation(len(items.labels))[:probed]
            fitted = metric.Metric.fit(items.evidence, items.probes[sample])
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
    """Fit to one random half of a set, then to the other, so that each item is in and out once."""
    yield "set", "rate of sampled queries", "of the others", "share of hits that were sampled"
    for name, items in measured()[0].items():
        first = np.random.default_rng(0).permutation(len(items.labels)) % 2 == 0
        found = []
        for sampled in first, ~first:
            fitted = metric.Metric.fit(items.evidence[sampled], items.probes[sampled][:PROBE_LIMIT])
            hits = top(fitted, items.evidence, items)
            own, share = rates(hits, items.labels), 100 * hits[:, sampled].sum() / hits.sum()
            found.append((own[sampled].mean(), own[~sampled].mean(), share))
        yield name, *np.mean(found, axis=0)
