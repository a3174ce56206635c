"""What the reranker reads of each item: one row, derived from its descriptors and the models."""

import numpy as np

from wold_index.descriptors import PEAK, Descriptors
from wold_index.features.evidence import gather_evidence
from wold_index.features.gabor import GAMMA_WIDTH
from wold_index.features.recipe import Recipe
from wold_index.models.fitted import Models
from wold_index.models.metric import AXES
from wold_index.ranking import mrsar

RECORDS_VERSION = 1
VECTOR_RECORD = np.dtype([("vector", np.float32, GAMMA_WIDTH)])
RECORD = np.dtype(
    [
        ("vector", np.float32, GAMMA_WIDTH),
        ("embedding", np.float32, AXES),
        ("mrsar", mrsar.ROW),
        ("peaks", PEAK, 10),
        ("harmonicity", np.float32),
        ("colour", np.float32, 6),
    ]
)


def derive_records(descriptors: Descriptors, models: Models, recipe: Recipe) -> np.ndarray:
    """(n,) of RECORD, zero where a feature is not held; of VECTOR_RECORD for f_γ alone."""
    fields = descriptors.fields
    whole = models.metric is not None and len(fields) > 1
    records = np.zeros(len(descriptors), RECORD if whole else VECTOR_RECORD)
    records["vector"] = models.filter_vectors(fields["gamma"])
    if models.metric is None or not whole:
        return records
    records["embedding"] = models.metric.embed(gather_evidence(descriptors))
    if "mrsar" in recipe.features:
        records["mrsar"] = mrsar.derive_rows(fields["mrsar_mean"], fields["mrsar_factor"])
    if "harmonics" in recipe.features:
        records["peaks"] = fields["peaks"]
        records["harmonicity"] = models.harmonicity.posterior(fields["energy_ratio"])
    if "colour" in recipe.features:
        records["colour"] = fields["colour"]
    return records
