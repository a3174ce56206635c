"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.codegen import get_host_cpu_features

# Sums may be reordered, so that they vectorize; infinities and NaNs keep their meaning.
REORDER = {"reassoc", "contract", "nsz", "arcp"}

_CHOSEN_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
# The float32 values in one vector register, or in two short ones. numba caches by CPU features.
REGISTER = 16 if "+avx512f" in _FEATURES else 8


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` without the GIL, cached on disk wherever there is somewhere to write."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # numba found no writable cache folder
            return numba.njit(**settings)(function)

    return decorate


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that gives a kernel one signature, whether or not the caller's array is writable."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
