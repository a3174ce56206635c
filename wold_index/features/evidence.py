"""The numbers that the calibrated metric weighs."""

import numpy as np

from wold_index.descriptors import Descriptors

WIDTH = 67


def gather_evidence(descriptors: Descriptors) -> np.ndarray:
    """(n, WIDTH) float32, with zeros for the features that the descriptors lack."""
    fields = descriptors.fields
    x = np.zeros((len(descriptors), WIDTH), np.float32)
    x[:, :32] = np.log(np.abs(fields["gamma"]) + 1e-6)
    if "mrsar_mean" in fields:
        x[:, 32:47] = fields["mrsar_mean"]
        x[:, 36:47:5] = np.log(x[:, 36:47:5])
    if "patterns" in fields:
        x[:, 47:] = fields["patterns"]
    return x
