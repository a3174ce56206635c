import os
import subprocess
import sys
from pathlib import Path

import pytest

import wold_index as wi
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


@pytest.mark.skipif(os.name != "posix", reason="a closed pipe is another error elsewhere")
def test_a_closed_pipe_ends_a_command_quietly(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-m", "wold_index", "count", wi.Index.create(tmp_path / "i").path]
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (1, b"")
