"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime import rtsys

# Sums may be reordered, so that they vectorize; infinities and NaNs keep their meaning.
REORDER = {"reassoc", "contract", "nsz", "arcp"}

_CHOSEN_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
# The float32 values in one vector register, or in two short ones. numba caches by CPU features.
REGISTER = 16 if "+avx512f" in _FEATURES else 8


class _QuickCache(FunctionCache):
    """numba's disk cache, without the set-up of its compiler that comes before the first load.

    That imports most of numba, and SciPy. Machine code needs only the allocator, and the compiler
    sets itself up when it has work.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` without the GIL, cached on disk wherever there is somewhere to write."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        settings = {"nogil": True, "error_model": "numpy", **options}
        compiled: Any = numba.njit(**settings)(function)
        with suppress(RuntimeError):  # numba found no writable cache folder
            compiled._cache = _QuickCache(function)
        return compiled

    return decorate


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that gives a kernel one signature, whether or not the caller's array is writable."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
