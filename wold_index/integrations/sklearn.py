"""scikit-learn transformers: images to γ, its normalization, and neighbours from the VA-file."""

from typing import Any, Self

import numpy as np

from wold_index.backends.va import VAFile
from wold_index.checks import one_of, whole_number
from wold_index.errors import ImageError, InvalidInputError, import_extra
from wold_index.features import gabor
from wold_index.images.options import ReadOptions
from wold_index.images.reading import read_picture
from wold_index.models.equalizer import NORMALIZERS
from wold_index.parallel import map_threads

import_extra("sklearn", "sklearn")

from joblib import effective_n_jobs  # noqa: E402
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin  # noqa: E402
from sklearn.neighbors import KNeighborsTransformer  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["GaborTransformer", "GammaNormalizer", "VANeighborsTransformer"]

# Images a job: enough to repay handing it to a thread.
_IMAGES_A_JOB = 16


class VANeighborsTransformer(KNeighborsTransformer):
    """`KNeighborsTransformer(metric="manhattan")` on a VA-file, for dense data.

    Of equally near samples, the earliest come first.
    """

    metric = "manhattan"

    def __init__(
        self, *, mode: str = "distance", n_neighbors: int = 5, n_jobs: int | None = None
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the samples."""
        one_of("mode", self.mode, ("distance", "connectivity"))
        whole_number("n_neighbors", self.n_neighbors)
        self.file_ = VAFile(validate_data(self, X, dtype=[np.float64, np.float32]))
        self.n_samples_fit_ = self._n_features_out = len(self.file_)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Distances and indices. Without X, those of the fitted samples, each one left out."""
        check_is_fitted(self)
        k = whole_number("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        others = self.n_samples_fit_ - (X is None)
        if k > others:
            raise InvalidInputError(
                f"{k} neighbours are needed, but there are only {others}: "
                f"lower n_neighbors (n_samples_fit = {self.n_samples_fit_})"
            )
        threads = effective_n_jobs(self.n_jobs)
        if X is None:
            pages = self.file_.pages
            samples = pages.vectors[pages.positions].astype(np.float64)
            distances, rows = self.file_.search(samples, k + 1, threads=threads)
            kept = rows != np.arange(len(rows))[:, None]
            kept[kept.all(axis=1), -1] = False  # earlier copies crowded the sample itself out
            distances, rows = distances[kept].reshape(-1, k), rows[kept].reshape(-1, k)
        else:
            queries = validate_data(self, X, dtype=np.float64, reset=False)
            distances, rows = self.file_.search(queries, k, threads=threads)
        return (distances, rows) if return_distance else rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


class GaborTransformer(TransformerMixin, BaseEstimator):
    """Images to (n, 32) float32 f_γ: 30 γ, then the pixels' mean and deviation. It learns nothing.

    X is a sequence or a single column of paths, files' bytes, PIL images or arrays, of any sizes
    from 32×32, or one (n, h, w) or (n, h, w, channels) array.
    """

    def __init__(
        self, *, value_range: tuple[float, float] | None = None, n_jobs: int | None = None
    ) -> None:
        self.value_range = value_range
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each image's f_γ."""
        images, options = _listed(X), ReadOptions(value_range=self.value_range)
        gamma = np.empty((len(images), gabor.GAMMA_WIDTH), np.float32)

        def describe(start: int) -> None:
            for row in range(start, min(start + _IMAGES_A_JOB, len(images))):
                try:
                    grey = read_picture(images[row], options).grey
                except ImageError as error:
                    raise ImageError(f"image {row}: {error}") from error
                gamma[row] = gabor.measure(grey[None])["gamma"][0]

        starts = range(0, len(images), _IMAGES_A_JOB)
        list(map_threads(describe, starts, effective_n_jobs(self.n_jobs)))
        return gamma

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """gamma_{scale}_{degrees}, the finest scale being 0, then mean and std."""
        angles = range(0, 180, 180 // gabor.ORIENTATIONS)
        names = [f"gamma_{scale}_{angle}" for scale in range(gabor.SCALES) for angle in angles]
        return np.array([*names, "mean", "std"], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class GammaNormalizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """An index's normalization of f_γ or f_μσ, "rayleigh" or "standard", keeping column names."""

    def __init__(self, normalization: str = "rayleigh") -> None:
        self.normalization = normalization

    def fit(self, X: Any, y: Any = None) -> Self:
        kind = NORMALIZERS[one_of("normalization", self.normalization, NORMALIZERS)]
        self.normalizer_ = kind().fit(validate_data(self, X))
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.normalizer_.transform(validate_data(self, X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _listed(images: Any) -> list[Any]:
    if len(getattr(images, "shape", ())) == 2:
        if images.shape[1] != 1:
            raise InvalidInputError(
                f"X must be images or one column of them, not a table of shape {images.shape}: "
                "reshape rows of pixels to (n, height, width), and put a single image in a list"
            )
        return list(np.asarray(images)[:, 0])
    if isinstance(images, str | bytes) or not hasattr(images, "__iter__"):
        raise InvalidInputError("X must be a sequence of images: put a single image in a list")
    return list(images)
