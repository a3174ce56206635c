"""Which features an index holds, and the parameters they were measured with."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from wold_index.checks import one_of
from wold_index.errors import FormatVersionError
from wold_index.features import colour, gabor, harmonics, mrsar, patterns

VERSIONS = {
    "gabor": gabor.VERSION,
    "harmonics": harmonics.VERSION,
    "mrsar": mrsar.VERSION,
    "patterns": patterns.VERSION,
    "colour": colour.VERSION,
}

_DEFAULT: dict[str, dict[str, Any]] = {
    "gabor": gabor.DEFAULT_PARAMETERS,
    "harmonics": harmonics.DEFAULT_PARAMETERS,
    "mrsar": mrsar.DEFAULT,
    "patterns": {},
    "colour": {},
}
_PRESETS = {
    "default": _DEFAULT,
    "photo": _DEFAULT,
    "paper": {
        **_DEFAULT,
        "gabor": gabor.PAPER_PARAMETERS,
        "harmonics": harmonics.PAPER_PARAMETERS,
        "mrsar": mrsar.PAPER,
    },
}
PRESETS = tuple(_PRESETS)


@dataclass(frozen=True)
class Recipe:
    """`features` maps each feature's name to its "version" and "parameters"."""

    preset: str
    features: dict[str, dict[str, Any]]

    @property
    def reranks(self) -> bool:
        """Whether items hold more than the filter's vector."""
        return len(self.features) > 1

    @classmethod
    def for_preset(cls, name: str) -> Self:
        """What this release measures for the preset."""
        chosen = copy.deepcopy(_PRESETS[one_of("preset", name, PRESETS)])
        return cls(name, {f: {"version": VERSIONS[f], "parameters": p} for f, p in chosen.items()})

    @classmethod
    def vectors_only(cls) -> Self:
        """The recipe of an index that holds f_γ and nothing else."""
        return cls("vectors", {"gabor": cls.for_preset("default").features["gabor"]})

    def to_json(self) -> dict[str, Any]:
        """Plain values, for `from_json`."""
        return {"preset": self.preset, "features": copy.deepcopy(self.features)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """The stored recipe, if this release can measure a query in just the same way."""
        for name, feature in stored["features"].items():
            if VERSIONS.get(name) != feature["version"]:
                raise FormatVersionError(
                    f"this index holds version {feature['version']} of the feature {name!r}, "
                    "which this release cannot measure: upgrade wold_index"
                )
        return cls(stored["preset"], copy.deepcopy(dict(stored["features"])))
