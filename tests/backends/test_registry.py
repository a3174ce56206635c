import subprocess
import sys

import pytest

from wold_index.backends.registry import backend_names, check_options, find_backend
from wold_index.errors import InvalidInputError


def test_the_built_in_backends_are_registered():
    assert {"va", "faiss-flat", "faiss-ivf", "faiss-hnsw"} <= set(backend_names())


@pytest.mark.parametrize("name", ["annoy", "", None, ["va"]])
def test_an_unknown_name_is_answered_with_the_known_ones(name):
    with pytest.raises(InvalidInputError, match="faiss-hnsw"):
        find_backend(name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("va", {"bits": 9}, "bits must be a whole number from 2 to 8"),
        ("va", {"nprobe": 3}, "'nprobe'.*takes bits"),
        ("va", "bits=4", "must map names to values"),
        ("faiss-flat", {"m": 3}, "takes none"),
        ("faiss-ivf", {"nprobe": 0}, "nprobe must be"),
        ("faiss-hnsw", {"m": 1}, "m must be"),
        ("faiss-hnsw", {"ef_search": "64"}, "ef_search must be"),
    ],
)
def test_bad_options_are_refused_by_name(name, options, message):
    with pytest.raises(InvalidInputError, match=message):
        check_options(name, options)


def test_finding_the_default_backend_does_not_import_faiss():
    script = (
        "import sys; from wold_index.backends.registry import find_backend; "
        "print(find_backend('va').__name__, 'faiss' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["VABackend", "False"]
