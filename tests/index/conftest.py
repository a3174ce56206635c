import pytest

import wold_index as wi
from tests.support import save_textures


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.wold"


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    return save_textures(tmp_path_factory.mktemp("pictures"))


@pytest.fixture(scope="session")
def tiled(pictures, tmp_path_factory):
    """Twelve textures in four tiles each. Tests must not write to it."""
    return wi.Index.build(tmp_path_factory.mktemp("tiled") / "index", pictures, tile=128)


@pytest.fixture
def described(monkeypatch):
    """The names of the sources that have been described, in order."""
    from wold_index.index import describing

    names, describe_task = [], describing.describe_task

    def noting(task):
        names.extend(unit.source.name for unit in task.units)
        return describe_task(task)

    monkeypatch.setattr(describing, "describe_task", noting)
    return names
