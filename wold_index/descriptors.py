"""The values that the layers pass to each other."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# One harmonic peak: its frequency in cycles per pixel. A magnitude of 0 marks an unused slot.
PEAK = np.dtype([("fx", np.float32), ("fy", np.float32), ("magnitude", np.float32)])


class Descriptors:
    """The descriptors of n regions: one array of n rows per field, read as attributes."""

    def __init__(self, fields: Mapping[str, np.ndarray]) -> None:
        self.fields = dict(fields)

    def __getattr__(self, name: str) -> np.ndarray:
        try:
            return self.__dict__["fields"][name]
        except KeyError:
            raise AttributeError(f"these descriptors have no field {name!r}") from None

    def __len__(self) -> int:
        return len(self.fields["gamma"])

    def __repr__(self) -> str:
        return f"Descriptors({len(self)} rows: {', '.join(self.fields)})"

    @property
    def mrsar_cov(self) -> np.ndarray:
        """(n, 15, 15): the covariance of the windows' MRSAR vectors, from its stored factor."""
        factor = np.zeros((len(self.mrsar_factor), 15, 15))
        factor[:, *np.tril_indices(15)] = self.mrsar_factor
        factor[:, 4::5] *= self.mrsar_mean[:, 4::5, None]  # residuals are stored as relative
        return factor @ factor.transpose(0, 2, 1)

    def take(self, rows: Any) -> "Descriptors":
        """The rows picked by a slice, a mask or an array of row numbers."""
        return Descriptors({name: values[rows] for name, values in self.fields.items()})

    @classmethod
    def concatenate(cls, parts: Sequence["Descriptors"]) -> "Descriptors":
        """The rows of all parts, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            {name: np.concatenate([p.fields[name] for p in parts]) for name in parts[0].fields}
        )
