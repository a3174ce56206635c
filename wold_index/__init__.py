"""Find similar textures. Public names load on first use, so that importing is quick."""

import importlib
from typing import Any

_HOMES = {
    "Descriptors": "descriptors",
    "Index": "index.facade",
    "RayleighEqualizer": "models.equalizer",
    "VAFile": "backends.va",
    "WoldIndexError": "errors",
    "describe": "index.describing",
    "gabor_gamma": "index.describing",
    "gamma_from_mean_std": "features.gabor",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
