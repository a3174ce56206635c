"""What the reranker reads of each item: one row, derived from its descriptors and the models."""

import numpy as np

from wold_index.descriptors import PEAK, Descriptors
from wold_index.features.evidence import gather_evidence
from wold_index.features.gabor import GAMMA_WIDTH
from wold_index.features.patterns import BEARINGS_WIDTH
from wold_index.features.peaks import PEAKS
from wold_index.features.recipe import Recipe
from wold_index.models.fitted import Models
from wold_index.models.metric import AXES
from wold_index.ranking import mrsar

RECORDS_VERSION = 1
VECTOR_RECORD = np.dtype([("vector", np.float32, GAMMA_WIDTH)])
RECORD = np.dtype(
    [
        ("vector", np.float32, GAMMA_WIDTH),
        ("embeddings", np.int16, (2, AXES)),
        ("mrsar", mrsar.ROW),
        ("peaks", PEAK, PEAKS),
        ("harmonicity", np.float32),
        ("colour", np.float32, 6),
        ("bearings", np.int8, BEARINGS_WIDTH),
    ]
)
# 30 CIELAB units of a* or b* make a distance of 1. L* counts less: texture holds it already.
_COLOUR_SCALE = np.array([0.3, 1, 1, 0.3, 1, 1], np.float32) / 30


def derive_records(descriptors: Descriptors, models: Models, recipe: Recipe) -> np.ndarray:
    """(n,) of RECORD, or of VECTOR_RECORD where the index or the descriptors hold f_γ alone."""
    fields = descriptors.fields
    vectors = models.filter_vectors(fields["gamma"])
    if models.metric is None or len(fields) == 1:
        return np.ascontiguousarray(vectors).view(VECTOR_RECORD)[:, 0]
    records = np.empty(len(descriptors), RECORD)
    records["vector"] = vectors
    records["embeddings"] = models.metric.embed(gather_evidence(descriptors))
    records["mrsar"] = mrsar.derive_rows(fields["mrsar_mean"], fields["mrsar_factor"])
    records["peaks"] = fields["peaks"]
    records["harmonicity"] = models.harmonicity.posterior(fields["energy_ratio"])
    records["colour"] = fields["colour"] * _COLOUR_SCALE
    records["bearings"] = np.rint(fields["bearings"] * np.float32(127))
    return records
