import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and without deadlines: the first example of a test may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real images named by WOLD_INDEX_DATA."""
    if not os.environ.get("WOLD_INDEX_DATA"):
        pytest.skip("set WOLD_INDEX_DATA to run the tests on real images")
    return Path(os.environ["WOLD_INDEX_DATA"])
