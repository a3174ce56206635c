"""The two normalizations of Bhagavathy, Tešić and Manjunath (2003), section 3.3."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from wold_index.checks import finite_rows
from wold_index.errors import InvalidInputError
from wold_index.features.gabor import GAMMA_WIDTH, MEAN_STD_WIDTH, ORIENTATIONS, SCALES

# Stands in for a collection with no rows, or no contrast: an ordinary 8-bit texture.
_TYPICAL_FILTER, _TYPICAL_MEAN, _TYPICAL_STD = 8.0, 128.0, 40.0
# A column that hardly varies must not have its rounding noise blown up to unit variance.
_LEAST_SPREAD = 0.02
# Nor may a filter that the collection never excites, relative to the strongest filter.
_LEAST_LEVEL = 1e-4
# Scaled values stop here, so that sums of their squares stay finite in float32.
_LARGEST = 1e12


class _Normalizer:
    """Shifts and scales each column. Follows scikit-learn's protocol without importing it."""

    centre_: np.ndarray
    scale_: np.ndarray

    def __init__(self, *, share_scales: bool = False) -> None:
        """With `share_scales`, the six orientations of a scale get the same parameters, so that
        turning a texture by 30° only shifts its normalized columns."""
        self.share_scales = share_scales

    def fit(self, vectors: Any, y: Any = None) -> Self:
        """Estimate the parameters from rows of f_γ (32 wide) or f_μσ (62 wide)."""
        rows = finite_rows("vectors", vectors, (GAMMA_WIDTH, MEAN_STD_WIDTH)).astype(np.float64)
        if not rows[:, :-2].any():
            rows = np.array(
                [[_TYPICAL_FILTER] * (rows.shape[1] - 2) + [_TYPICAL_MEAN, _TYPICAL_STD]]
            )
        unit = np.abs(rows).max()  # squares of rows / unit neither overflow nor vanish
        rows /= unit

        mean = self._pool(rows.mean(axis=0))
        spread = np.sqrt(self._pool(np.square(rows - mean).mean(axis=0)))
        level = np.hypot(mean, spread)
        level = np.maximum(level, _LEAST_LEVEL * level[:-2].max())
        level[-2] = level[-1]  # a difference in brightness is large or small beside the contrast
        # A handful of rows says little about spread, so the floor starts high and falls quickly.
        spread = np.maximum(spread, level * max(_LEAST_SPREAD, len(rows) ** -2.0))

        centre, scale = self._parameters(mean, spread, level)
        self.centre_, self.scale_ = centre * unit, scale * unit
        return self

    def transform(self, vectors: Any) -> np.ndarray:
        """The normalized rows, in float32."""
        if not self.__sklearn_is_fitted__():
            raise InvalidInputError(f"call fit on this {type(self).__name__} before transform")
        rows = finite_rows("vectors", vectors, (self.n_features_in_,))
        with np.errstate(over="ignore"):
            scaled = (rows - self.centre_) / self.scale_
        return self._shape(scaled.clip(-_LARGEST, _LARGEST, out=scaled)).astype(np.float32)

    def fit_transform(self, vectors: Any, y: Any = None) -> np.ndarray:
        """`fit`, then `transform`."""
        return self.fit(vectors).transform(vectors)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The fitted parameters, for `from_arrays`."""
        return {
            "centre": self.centre_,
            "scale": self.scale_,
            "shared": np.array([self.share_scales]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The normalizer that `to_arrays` described."""
        fitted = cls(share_scales=bool(arrays["shared"][0]))
        fitted.centre_ = np.array(arrays["centre"], np.float64)
        fitted.scale_ = np.array(arrays["scale"], np.float64)
        return fitted

    def _pool(self, columns: np.ndarray) -> np.ndarray:
        if self.share_scales:
            by_scale = columns[:-2].reshape(SCALES, ORIENTATIONS, -1)
            by_scale[:] = by_scale.mean(axis=1, keepdims=True)
        return columns

    def _parameters(
        self, mean: np.ndarray, spread: np.ndarray, level: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each column's centre and scale, from its mean, deviation and root mean square."""
        return mean, spread

    def _shape(self, scaled: np.ndarray) -> np.ndarray:
        return scaled

    @property
    def n_features_in_(self) -> int:
        return len(self.scale_)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"share_scales": self.share_scales}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in self.get_params():
                raise InvalidInputError(f"{type(self).__name__} has no parameter {name!r}")
            setattr(self, name, value)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        if input_features is None:
            input_features = [f"x{column}" for column in range(self.n_features_in_)]
        return np.asarray(input_features, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scale_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(preserves_dtype=["float32"]))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(share_scales={self.share_scales})"


class StandardNormalizer(_Normalizer):
    """Gives each column of f_γ or f_μσ zero mean and unit variance."""


class RayleighEqualizer(_Normalizer):
    """Spreads each filter's column of f_γ or f_μσ evenly over [0, 1].

    x becomes 1 − exp(−x² / 2γ²), where γ² is half the column's mean square. The last two columns,
    the pixels' mean and standard deviation, are not Rayleigh and get standard normalization.
    """

    def _parameters(
        self, mean: np.ndarray, spread: np.ndarray, level: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        mean[:-2] = 0
        spread[:-2] = level[:-2]  # γ√2
        return mean, spread

    def _shape(self, scaled: np.ndarray) -> np.ndarray:
        scaled[:, :-2] = -np.expm1(-np.square(scaled[:, :-2]))
        return scaled


NORMALIZERS: dict[str, type[RayleighEqualizer | StandardNormalizer]] = {
    "rayleigh": RayleighEqualizer,
    "standard": StandardNormalizer,
}
