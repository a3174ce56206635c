"""Find similar textures. Public names load on first use, so that importing is quick."""

import importlib
from typing import Any

_HOMES = {
    "Descriptors": "descriptors",
    "Hit": "index.hits",
    "Hits": "index.hits",
    "Index": "index.facade",
    "RayleighEqualizer": "models.equalizer",
    "SimilarityMap": "index.maps",
    "VAFile": "backends.va",
    "WoldIndexError": "errors",
    "decompose": "index.measuring",
    "describe": "index.measuring",
    "gabor_gamma": "index.measuring",
    "gamma_from_mean_std": "features.gabor",
    "map_layer": "pictures.maps",
    "map_picture": "pictures.maps",
    "save_map": "pictures.maps",
    "segment": "index.measuring",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
