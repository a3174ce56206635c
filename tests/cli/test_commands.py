import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.support import gammas, noise, save, save_textures, textures


@pytest.fixture
def built(run):
    save_textures(Path("in"), 4)
    save(Path("crop.png"), textures(4)["sand-1"][30:190, 60:200])
    Path("in/m.csv").write_text("file;price\nsand-1.png;1,5\nweave-1.png;20\n")
    result = run("build", "i.wold", "in", "--tile", 128, "--metadata", "in/m.csv")
    assert result.status == 0 and "holds 16" in result.out and "not images: 1" in result.out


def test_demo_needs_nothing_and_can_be_run_again(run):
    for _ in range(2):
        result = run("demo")
        assert result.status == 0 and result.out.splitlines()[1].split()[2].startswith("weave-1")
    with Image.open("wold-demo/sheet.png") as sheet:
        assert sheet.width > 1000
    assert "holds other files" in run("demo", "wold-demo/textures").err


def test_search_prints_a_table_or_json_and_draws_a_sheet(run, built):
    table = run("search", "i.wold", "crop.png", "-k", 3, "--sheet", "s.png").out.splitlines()
    assert table[0].split() == ["rank", "distance", "id", "price"] and len(table) == 4
    lines = run("search", "i.wold", "crop.png", "-k", 3, "--json").lines
    assert [line["id"] for line in lines] == [row.split()[2] for row in table[1:]]
    assert lines[0]["source"] == "sand-1.png" and lines[0]["metadata"] == {"price": 1.5}
    with Image.open("s.png") as sheet:
        assert np.asarray(sheet.convert("L"))[30:150, 200:320].std() > 10


def test_search_options_carry_the_python_names(run, built):
    def found(*arguments):
        return run("search", "i.wold", *arguments, "--json").lines

    assert len(found("crop.png", "--where", '{"price": {"gt": 2}}', "--candidates", "all")) == 4
    assert len(found("--id", "sand-1.png#0,0", "--group-by", "source", "--expand")) == 4
    assert found("in/wood-1.png", "--box", 128, 0, 128, 128)[0]["id"] == "wood-1.png#128,0"
    best = found("crop.png", "--rotation-invariant", "--scales", "0.5,1", "--colour", 0.1)[0]
    assert best["scale"] == 1 and "angle" in best
    assert found("crop.png", "--ranking", "gabor", "--max-distance", 0) == []


def test_an_index_is_kept_from_the_command_line(run, built):
    Path("in/wood-1.png").unlink()
    save(Path("in/new.png"), noise(0, 128))
    (report,) = run("add", "i.wold", "in", "--prune", "--json").lines
    assert (report["added"], report["pruned"], report["unchanged"]) == (1, 1, 3)
    assert "deleted: 4" in run("delete", "i.wold", "--where", '{"price": 20}').out
    assert "deleted: 1" in run("delete", "i.wold", "sand-1.png#0,0").out
    Path("m.csv").write_text("filename,price\nnew.png,7\n")
    assert "updated: 1" in run("update-metadata", "i.wold", "m.csv").out
    assert run("count", "i.wold", "--where", '{"price": {"lt": 9}}').out == "4\n"
    assert (
        run("scan", "i.wold", "--where", '{"price": 7}', "--json").lines[0]["id"] == "new.png#0,0"
    )
    assert len(run("scan", "i.wold", "--limit", 2).out.splitlines()) == 3
    options = "--backend", "faiss-hnsw", "--backend-options", '{"m": 8}'
    assert run("reindex", "i.wold", *options).status == run("compact", "i.wold").status == 0
    (info,) = run("info", "i.wold", "--json").lines
    assert (info["items"], info["deleted"], info["backend_options"]) == (8, 0, {"m": 8})
    assert "price (number)" in run("info", "i.wold").out
    assert run("export", "i.wold", "out.parquet").status == run("verify", "i.wold").status == 0
    assert pq.read_metadata("out.parquet").num_rows == 8
    damaged = [next(Path("i.wold").glob(kind)) for kind in ("*.parquet", "*.search")]
    for file in damaged:
        file.write_bytes(b"")
    result = run("verify", "i.wold")
    assert result.status == 1 and all(file.name in result.err for file in damaged)


def test_a_truncated_file_is_reported_and_the_rest_is_indexed(run):
    save_textures(Path("in"), 2)
    Path("in/cut.png").write_bytes(Path("in/sand-1.png").read_bytes()[:3000])
    result = run("build", "i.wold", "in")
    assert result.status == 3 and "cut.png" in result.err and "holds 2" in result.out


def test_vectors_are_built_added_and_searched(run):
    for name, count in [("a", 9), ("b", 2), ("q", 1)]:
        np.save(f"{name}.npy", gammas(count))
    assert run("build", "v.wold", "a.npy").status == run("add", "v.wold", "b.npy").status == 0
    lines = run("search", "v.wold", "--vector", "q.npy", "-k", 2, "--json").lines
    assert [(line["id"], line["distance"]) for line in lines] == [("0", 0), ("9", 0)]
    assert "for images" in run("build", "w.wold", "a.npy", "--tile", 64).err


def test_explain_and_segment_write_their_pictures(run):
    save(Path("two.png"), np.hstack([textures()["weave-1"], textures()["sand-1"]]))
    (scores,) = run("explain", "two.png", "--box", 0, 0, 256, 256, "--json").lines
    assert scores["periodicity"] > 0.9 and scores["peaks"] and Path("two-explained.png").exists()
    assert len(run("segment", "two.png", "--json", "--labels", "l.png", "-o", "o.png").lines) == 2
    with Image.open("l.png") as labels:
        assert labels.size == (512, 256) and Path("o.png").exists()
    assert run("build", "r.wold", "two.png", "--regions", "--json").lines[0]["added"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("build new.wold empty", "no images"),
        ("build new.wold nowhere", "no file or folder"),
        ("build new.wold tiny.png", "32×32"),
        ("build new.wold nan.npy", "NaN"),
        ("build new.wold narrow.npy", "width"),
        ("build i.wold in", "already an index"),
        ("build in in", "not an index"),
        ("add i.wold narrow.npy", "takes images"),
        ("search nowhere.wold crop.png", "no index at"),
        ("search i.wold", "one kind of query"),
        ("search i.wold nowhere.png", "cannot open"),
        ("search i.wold in/m.csv", "not a PNG"),
        ("search i.wold tiny.png", "32×32"),
        ("search i.wold crop.png -k 0", "k must be"),
        ("search i.wold crop.png --where price", "must be JSON"),
        ("search i.wold crop.png --scales big", "--scales"),
        ("search i.wold crop.png --sheet nowhere/s.png", "No such file"),
        ("search i.wold crop.png --sheet s.nothing", "cannot write"),
        ("search i.wold crop.png --geojson g.json", "place"),
        ("search i.wold --id nothing", "no item"),
        ("delete i.wold", "either ids or where"),
        ("delete i.wold --where {}", "everything"),
    ],
)
def test_a_mistake_is_one_line_that_names_its_cause(run, built, arguments, cause):
    Path("empty").mkdir()
    save(Path("tiny.png"), noise(0, 20))
    np.save("nan.npy", np.full((2, 32), np.nan))
    np.save("narrow.npy", np.ones((2, 5)))
    result = run(*arguments.split())
    assert result.status == 1 and not result.out and not Path("new.wold").exists()
    assert result.err.startswith("error: ") and result.err.count("\n") == 1 and cause in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="such names are not allowed")
def test_names_cannot_steer_the_terminal(run):
    name = "[red]\x1b[2J\nx.png"
    save(Path("in") / name, noise(0))
    run("build", "i.wold", "in")
    assert r"[red]\x1b[2J\nx.png" in run("search", "i.wold", Path("in") / name).out
    assert run("search", "i.wold", Path("in") / name, "--json").lines[0]["id"] == name


def imported_by(*arguments):
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    script += "from wold_index.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_help_and_search_import_nothing_that_they_do_not_need(built):
    assert not imported_by("--help") & {"numpy", "numba", "pyarrow", "rich"}
    heavy = {"pandas", "faiss", "pyarrow.compute", "pyarrow.parquet", "scipy.ndimage", "rasterio"}
    heavy |= {"scipy.linalg", "numba.np.linalg", "pydantic"}
    assert not imported_by("search", "i.wold", "crop.png") & heavy
    where = '{"price": {"in": [1.5, 0, null]}, "$x": {"lt": 200}, "$id": {"ne": "a"}}'
    options = ["--where", where, "--rotation-invariant", "--expand", "--group-by", "source"]
    assert imported_by("search", "i.wold", "crop.png", *options) & heavy == {"pyarrow.compute"}
    assert "pandas" not in imported_by("search", "i.wold", "--id", "sand-1.png#0,0", *options)


def test_a_first_run_says_that_it_is_compiling_and_later_ones_do_not(tmp_path):
    script = "from wold_index.cli.common import announce; announce(); import numpy as np\n"
    script += "from wold_index.index.places import uncovered\n"
    script += "uncovered(np.ones((1, 5), np.int64), 0, 0.0, 1)"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for expected in (1, 0):
        command = [sys.executable, "-c", script]
        result = subprocess.run(
            command, capture_output=True, text=True, env=environment, check=True
        )
        assert result.stderr.count("Compiling") == expected


@pytest.mark.parametrize("command", ["search i.wold crop.png", "study fit i.wold"])
def test_ctrl_c_is_quiet_and_has_its_own_status(run, monkeypatch, command):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("wold_index.Index.open", interrupt)
    monkeypatch.setattr("wold_index.study.fit_study", interrupt)
    assert run(*command.split()) == (130, "", "")
