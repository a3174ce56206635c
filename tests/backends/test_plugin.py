"""The example of docs/backends.md, installed as the separate package that it describes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "backends.md"
SEARCH = """
import numpy as np, wold_index as wi
gamma = np.random.default_rng(0).rayleigh(10, (20_000, 32))
wi.Index.from_vectors("plugin.wold", gamma, backend="cdist").close()
import cdist_backend
searches, search = [], cdist_backend.CdistBackend.search
cdist_backend.CdistBackend.search = lambda *a, **k: searches.append(1) or search(*a, **k)
print(wi.Index.open("plugin.wold").search_by_vector(gamma[77], 3).ids[0], len(searches) > 0)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python where the example is installed, and its source is out of reach."""
    source, site, work = map(tmp_path_factory.mktemp, ("source", "site", "work"))
    files = re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    for name, text in files:
        ((work if name.startswith("test_") else source) / name).write_text(text, "utf-8")

    def run(*arguments):
        paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=work,
            env={**os.environ, "PYTHONPATH": paths},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    run("-m", "pip", "install", *offline, "--target", site, source)
    return run


def test_the_example_passes_the_contract_suite(python):
    assert re.search(r"\b1\d passed", python("-m", "pytest", "-q"))


def test_an_index_searches_through_the_example(python):
    assert python("-c", SEARCH).split() == ["77", "True"]


def test_a_plugin_cannot_take_the_name_of_a_built_in_backend(tmp_path):
    (installed := tmp_path / "a_rival-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: a-rival\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[wold_index.backends]\nva = json:JSONDecoder\n")
    script = "import sys; sys.path.insert(0, sys.argv[1])\n"
    script += "from wold_index.backends.registry import find_backend; print(find_backend('va'))"
    assert "VABackend" in subprocess.check_output(
        [sys.executable, "-c", script, tmp_path], text=True
    )
