from pathlib import Path

import pytest

from tests.support import noise, save


@pytest.mark.parametrize(
    "words",
    [
        "search i query.png --sheet query.png",
        "search i query.png --sheet pictures/a.png",
        "search i query.png --geojson i/manifest.json",
        "export i pictures/a.png",
        "explain query.png --out query.png",
        "explain query.png --out parts.psd",
        "segment query.png --labels pictures/../query.png",
    ],
)
def test_a_refused_output_changes_no_file(run, words):
    save(Path("pictures/a.png"), noise(0, 64))
    save(Path("query.png"), noise(1, 64))
    run("build", "i", "pictures")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    result = run(*words.split())
    assert result.status == 1
    assert "write " in result.err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
