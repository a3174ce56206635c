"""A FiftyOne Brain similarity backend. It reads the samples' files, and needs no model."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np

from wold_index.checks import one_of, whole_number
from wold_index.errors import InvalidInputError, import_extra
from wold_index.features.gabor import GAMMA_WIDTH
from wold_index.index.facade import Index
from wold_index.index.inputs import checked_ids
from wold_index.index.measuring import describe
from wold_index.index.options import Request, SearchOptions
from wold_index.index.settings import Choices
from wold_index.index.snapshot import Snapshot
from wold_index.storage.folder import Folder
from wold_index.storage.manifest import Manifest

import_extra("fiftyone.brain", "fiftyone")

import fiftyone as fo  # noqa: E402
import fiftyone.brain as fob  # noqa: E402
from fiftyone.brain.similarity import Similarity, SimilarityConfig, SimilarityIndex  # noqa: E402
from fiftyone.core.validation import validate_image_collection  # noqa: E402

_log = logging.getLogger("wold_index")

# MongoDB refuses a query of over 16 MB.
_IDS_A_QUERY = 100_000
# An item must be a whole sample, and `backend` is FiftyOne's own argument.
_BUILDING = set(Choices.__annotations__) - {"tile", "stride", "regions", "backend"}
_SEARCHING = {"ranking", "candidates", "rotation_invariant", "expand", "colour"}


def compute_similarity(samples: Any, *, brain_key: str | None = None, **options: Any) -> Any:
    """Index just these samples. `options` are those of `WoldSimilarityConfig`."""
    validate_image_collection(samples)
    results = fob.compute_similarity(
        samples,
        backend=WoldSimilarityConfig,
        embeddings=False,
        brain_key=brain_key,
        fill=False,
        **options,
    )
    results.add_to_index(None, samples.values("id"))
    return results


class WoldSimilarityConfig(SimilarityConfig):
    """
    index_path: the new index's folder; by default one under FiftyOne's `default_dataset_dir`.
    fill: whether to index the whole dataset at once.
    owner: the id of the dataset that made the index. Its clones may only search.
    Options of `Index.create` (such as preset) and of a search (such as ranking) may follow.
    """

    method = "wold"
    max_k = None
    supports_least_similarity = True
    supported_aggregations = ("mean",)

    def __init__(
        self, index_path: Any = None, fill: bool = True, owner: str | None = None, **options: Any
    ) -> None:
        for name in ("model", "embeddings_field"):
            if options.get(name) is not None:
                raise InvalidInputError(
                    f"wold describes the files: pass embeddings=False, not {name}"
                )
        for name in ("patches_field", "roi_field"):
            if options.get(name) is not None:
                raise InvalidInputError(f"wold indexes whole images, so it takes no {name}")
        for name in options.keys() - vars(SimilarityConfig()).keys():
            one_of("each option", name, sorted(_BUILDING | _SEARCHING))
        super().__init__(**options)
        folder = Path(fo.config.default_dataset_dir, "__wold__", uuid4().hex)
        self.index_path = str(
            Path(folder if index_path is None else index_path).expanduser().resolve()
        )
        self.fill, self.owner = fill, owner

    def chosen(self, names: set[str]) -> Any:
        return {name: value for name, value in vars(self).items() if name in names}


class WoldSimilarity(Similarity):
    def initialize(self, samples: Any, brain_key: str | None) -> "WoldSimilarityIndex":
        """FiftyOne has registered the run by now, so a failure must withdraw it."""
        config, dataset = self.config, samples._root_dataset
        try:
            validate_image_collection(_pictures(samples))
            with Index.create(config.index_path, **config.chosen(_BUILDING)) as index:
                config.owner = _id_of(dataset)
                Request.checked(index.snapshot, 1, **config.chosen(_SEARCHING))
            results = WoldSimilarityIndex(samples, config, brain_key, backend=self)
            if brain_key is not None:
                results.save_config()
            if config.fill:
                results.add_to_index(None, _pictures(samples).values("id"))
        except BaseException:
            self.cleanup(samples, brain_key)
            if brain_key is not None:
                dataset.delete_brain_run(brain_key)
            raise
        return results

    def cleanup(self, samples: Any, key: str | None) -> None:
        """Delete the index, but no other file that its folder has come to hold."""
        folder = Folder(self.config.index_path)
        if self.config.owner == _id_of(samples._root_dataset) and folder.manifest.exists():
            with folder.locked():
                folder.manifest.unlink()
                folder.clean(Manifest({}))
            with suppress(OSError):
                (folder.path / "lock").unlink()
                folder.path.rmdir()


class WoldSimilarityIndex(SimilarityIndex):
    """The embeddings that it shows are raw f_γ. Searches by id use every feature."""

    def __init__(
        self, samples: Any, config: Any, brain_key: str | None, backend: Any = None
    ) -> None:
        super().__init__(samples, config, brain_key, backend=backend)
        self._index = Index.open(config.index_path)
        self._listed: tuple[Snapshot | None, np.ndarray] = None, np.empty(0, str)

    @classmethod
    def _from_dict(cls, d: Any, samples: Any, config: Any, brain_key: str) -> Self:
        return cls(samples, config, brain_key)

    @property
    def sample_ids(self) -> np.ndarray:
        if self._listed[0] is not (snapshot := self._index.snapshot):
            self._listed = snapshot, np.array(self._index.scan()["id"].to_pylist(), str)
        return self._listed[1]

    @property
    def total_index_size(self) -> int:
        return len(self._index)

    def compute_embeddings(
        self, samples: Any, *, skip_existing: bool = False, **_: Any
    ) -> tuple[np.ndarray, np.ndarray, None]:
        """For `add_to_index`, which does as well without them."""
        if skip_existing:
            samples = samples.exclude(self.sample_ids.tolist())
        ids, paths = samples.values(["id", "filepath"])
        reading = vars(self._index.snapshot.settings.reading)
        gamma = describe(paths, **reading).gamma if ids else np.empty((0, GAMMA_WIDTH), np.float32)
        return gamma, np.array(ids, str), None

    def add_to_index(
        self,
        embeddings: Any,
        sample_ids: Any,
        label_ids: Any = None,
        overwrite: bool = True,
        allow_existing: bool = True,
        warn_existing: bool = False,
        reload: bool = True,
    ) -> None:
        """Describe these samples' files. Those that cannot be read are logged and left out."""
        if embeddings is not None and np.shape(embeddings)[1:] != (GAMMA_WIDTH,):
            raise InvalidInputError("wold describes the files, and cannot use other embeddings")
        index, ids = self._writable(), list(dict.fromkeys(checked_ids(sample_ids)))
        held = np.isin(ids, self.sample_ids)
        _object(np.compress(held, ids), "already in the index", allow_existing, warn_existing)
        ids = ids if overwrite else np.compress(~held, ids).tolist()
        paths: dict[str, str] = {}
        for start in range(0, len(ids), _IDS_A_QUERY):
            view = _pictures(self.samples).select(ids[start : start + _IDS_A_QUERY])
            paths.update(zip(*view.values(["id", "filepath"]), strict=True))
        _object([id_ for id_ in ids if id_ not in paths], "not in the dataset", False, False)
        lost = [id_ for id_, path in paths.items() if not Path(path).is_file()]
        _object([paths.pop(id_) for id_ in lost], "without a file", True, True)
        if paths:
            index.add(list(paths.values()), ids=list(paths))
        if reload:
            self.reload()

    def remove_from_index(
        self,
        sample_ids: Any = None,
        label_ids: Any = None,
        allow_missing: bool = True,
        warn_missing: bool = False,
        reload: bool = True,
    ) -> None:
        self._writable().delete(self._held(sample_ids, allow_missing, warn_missing))
        if reload:
            self.reload()

    def get_embeddings(
        self,
        sample_ids: Any = None,
        label_ids: Any = None,
        allow_missing: bool = True,
        warn_missing: bool = False,
    ) -> tuple[np.ndarray, np.ndarray, None]:
        wanted = self.sample_ids if sample_ids is None else sample_ids
        ids = self._held(wanted, allow_missing, warn_missing)
        gamma = (
            self._index.descriptors(ids).gamma if ids else np.empty((0, GAMMA_WIDTH), np.float32)
        )
        return gamma, np.array(ids, str), None

    def reload(self) -> None:
        self._index.refresh()
        super().reload()

    def cleanup(self) -> None:
        """Delete the index's folder. Deleting the brain run does so too."""
        self._index.close()
        self.backend.cleanup(self.samples, self.key)
        self.config.owner = None  # whatever is built there next is not this run's to delete
        if self.key is not None:
            self.save_config()

    def _kneighbors(
        self,
        query: Any = None,
        k: int | None = None,
        reverse: bool = False,
        aggregation: str | None = None,
        return_dists: bool = False,
    ) -> tuple[Any, ...]:
        if query is None:
            raise InvalidInputError(
                "wold needs a query: it does not list every sample's neighbours"
            )
        if aggregation is not None:
            one_of("aggregation", aggregation, self.config.supported_aggregations)
        if self._index.refresh():  # the App runs in another process than the one that adds
            super().reload()
        single = isinstance(query, str) or (np.ndim(query) == 1 and not isinstance(query[0], str))
        if single or aggregation is not None:
            ids, distances = self._nearest(query, k, reverse)
        else:
            ids, distances = map(
                list, zip(*(self._nearest(q, k, reverse) for q in query), strict=True)
            )
        return (ids, None, distances) if return_dists else (ids, None)

    def _nearest(self, query: Any, k: int | None, reverse: bool) -> tuple[list[Any], list[Any]]:
        allowed = self.current_sample_ids.tolist() if self.has_view else None
        ids, distances = self._ranked(query, k, reverse, allowed)
        if k is not None and len(self.view.select(ids)) < len(ids):  # deleted from the dataset
            return self._ranked(query, k, reverse, self.view.values("id"))
        return ids, distances

    def _ranked(
        self, query: Any, k: int | None, reverse: bool, allowed: list[str] | None
    ) -> tuple[list[Any], list[Any]]:
        """As in FiftyOne's own backends, a query that is in the view is its own first hit."""
        index, everything = self._index, max(len(self._index), 1)
        k = everything if k is None else whole_number("k", k)
        options: SearchOptions = self.config.chosen(_SEARCHING)
        if allowed is not None:
            options["where"] = {"$id": {"in": allowed}}
        own: list[str] = []
        if np.asarray(query).dtype.kind in "fiu":
            options |= {"ranking": "gabor", "expand": False, "colour": 0.0}
            hits = index.search_by_vector(query, everything if reverse else k, **options)
        else:
            examples = list(dict.fromkeys(checked_ids(query)))
            hits = index.search_by_id(examples, everything if reverse else k, **options)
            own = [id_ for id_ in examples if allowed is None or id_ in allowed]
        ids, distances = own + hits.ids, [0.0] * len(own) + hits.distances.tolist()
        step = -1 if reverse else 1
        return ids[::step][:k], distances[::step][:k]

    def _held(self, sample_ids: Any, allow_missing: bool, warn_missing: bool) -> list[str]:
        ids = checked_ids([] if sample_ids is None else sample_ids)
        held = np.isin(ids, self.sample_ids)
        _object(np.compress(~held, ids), "not in the index", allow_missing, warn_missing)
        return np.compress(held, ids).tolist()

    def _writable(self) -> Index:
        self._index.refresh()
        if self.config.owner != _id_of(self.samples._root_dataset):
            raise InvalidInputError(
                "this index belongs to the dataset that this one was copied from: delete the "
                "brain run here, and compute it again"
            )
        return self._index


def _pictures(samples: Any) -> Any:
    grouped = samples.media_type == "group"
    return samples.select_group_slices(media_type="image") if grouped else samples


def _id_of(dataset: Any) -> str:
    return str(dataset._doc.id)


def _object(names: Any, problem: str, allow: bool, warn: bool) -> None:
    if len(names):
        message = f"samples {problem}: {len(names):,}, such as {str(names[0])!r}"
        if not allow:
            raise InvalidInputError(message)
        if warn:
            _log.warning("%s", message)


fob.brain_config.similarity_backends.setdefault("wold", {}).setdefault(
    "config_cls", f"{__name__}.WoldSimilarityConfig"
)
