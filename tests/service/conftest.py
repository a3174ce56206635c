import pytest

import wold_index as wi
from tests.service.serving import ODD_IDS, TOKEN, serving
from tests.support import noise, save, save_textures, textures


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    return save_textures(tmp_path_factory.mktemp("pictures"))


@pytest.fixture(scope="session")
def index(pictures, tmp_path_factory):
    """Twelve textures in nine tiles each. Tests must not write to it."""
    metadata = {f"{name}.png": {"kind": name[:-2], "price": n} for n, name in enumerate(textures())}
    path = tmp_path_factory.mktemp("tiled") / "index"
    return wi.Index.build(path, pictures, tile=128, stride=64, metadata=metadata)


@pytest.fixture(scope="session")
def client(index):
    with serving(index) as client:
        yield client


@pytest.fixture(scope="session")
def odd_client(tmp_path_factory):
    """A server with a token, whose ids and metadata are hard to quote."""
    folder = tmp_path_factory.mktemp("odd")
    files = [save(folder / f"{n}.png", noise(n, 64)) for n in range(len(ODD_IDS))]
    metadata = [{"<b>note</b>": id_, "key": 2**60 + n} for n, id_ in enumerate(ODD_IDS)]
    index = wi.Index.build(folder / "index", files, ids=ODD_IDS, metadata=metadata)
    with serving(index, token=TOKEN) as client:
        yield client


@pytest.fixture
def empty(tmp_path):
    return wi.Index.create(tmp_path / "index", tile=64)


@pytest.fixture
def writer(empty):
    with serving(empty, token=TOKEN, writable=True) as client:
        yield client
