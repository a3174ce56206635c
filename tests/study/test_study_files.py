"""What the studies write, from Python and from the command line."""

import io
import shlex
import subprocess
import sys

import matplotlib
import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from matplotlib.text import Text
from PIL import Image

import wold_index as wi
from tests.support import gammas, noise, save_textures
from wold_index.cli.app import app
from wold_index.errors import InvalidInputError, StorageError
from wold_index.study import filtering_study, fit_study, retrieval_study, tradeoff_study

AWKWARD = [r"$\frac{$", "$5 to $9", "_hidden", "a|b`c", "<b>[x](y)*z*", "www.a.org", "=1+1"]


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return save_textures(tmp_path_factory.mktemp("pictures"), 4)


@pytest.mark.parametrize("name", ["retrieval", "filtering", "tradeoff", "fit"])
def test_each_command_writes_a_table_parquet_and_a_plot(name, pictures, tmp_path):
    printed = command("study", name, pictures, "--tile", 64, "--out", tmp_path / "out")
    table = pq.read_table(tmp_path / "out" / f"{name}.parquet")
    markdown = (tmp_path / "out" / f"{name}.md").read_text("utf-8")
    for value in table.column(0).to_pylist():
        assert f"\n{value} " in printed and f"\n| {value} |" in markdown
    with Image.open(tmp_path / "out" / f"{name}.png") as plot:
        assert plot.width > 1000 and np.ptp(plot.convert("HSV").getchannel("S")) > 200


def test_the_recommended_command_comes_last_and_runs(tmp_path):
    path = wi.Index.from_vectors(tmp_path / "it's here", gammas(200), backend="faiss-flat").path
    printed = command(
        "study", "tradeoff", path, "--backends", "va,faiss-flat", "--out", tmp_path / "o"
    )
    command(*shlex.split(printed.splitlines()[-1])[1:])
    assert wi.Index.open(path).info()["backend"] == "va"


def test_the_command_scores_matrices_against_a_table_of_classes(tmp_path):
    labels = np.arange(12) % 3
    np.save(tmp_path / "right.npy", labels != labels[:, None])
    np.save(tmp_path / "wrong.npy", labels == labels[:, None])
    (tmp_path / "c.csv").write_text("id,class\n" + "".join(f"{n},{n % 3}\n" for n in range(12)))
    matrices = ["--distances", tmp_path / "right.npy", "--distances", tmp_path / "wrong.npy"]
    command("study", "retrieval", *matrices, "--metadata", tmp_path / "c.csv", "--out", tmp_path)
    table = pq.read_table(tmp_path / "retrieval.parquet", columns=["method", "rate"])
    assert table.to_pydict() == {"method": ["right", "wrong"], "rate": [1, 0]}


def test_a_bad_place_to_write_is_refused(pictures, tmp_path):
    with pytest.raises(InvalidInputError, match="would pass for a texture"):
        command("study", "fit", pictures, "--out", pictures / "study")
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match="a file is in the way"):
        command("study", "fit", pictures, "--out", tmp_path / "file" / "study")
    with pytest.raises(StorageError, match="cannot write to"):
        filtering_study(gammas(9), bits=[8]).save(tmp_path / "file")


def test_users_text_stays_text(tmp_path):
    names = [*AWKWARD, "𓀀\x1b[2J\n"]
    matrices = {name: np.random.default_rng(0).random((16, 16)) for name in names}
    study = retrieval_study(distances=matrices, classes=names * 2)
    with matplotlib.rc_context({"text.usetex": True}):
        figure = study.figure()
    figure.savefig(io.BytesIO())
    shown = [text for text in figure.findobj(Text) if text.get_visible()]
    for name in [*AWKWARD, r"\U00013000\x1b[2J\n"]:  # as a method, in the legend, and as a class
        assert [t.get_parse_math() for t in shown if t.get_text() == name] == [False] * 3

    tokens = MarkdownIt("commonmark").enable("table").parse(study.to_markdown())
    pieces = [piece for token in tokens for piece in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert {piece.content for piece in pieces} >= {*AWKWARD, r"𓀀\x1b[2J\n"}
    study.save(tmp_path)
    assert set(pq.read_table(tmp_path / "retrieval-classes.parquet")["class"].to_pylist()) == {
        *names
    }


@pytest.mark.parametrize(
    "run",
    [
        lambda: retrieval_study(distances=np.zeros((3, 3)), classes=[1, 1, 2]),
        lambda: filtering_study(np.ones((2, 32)), bits=8),
        lambda: tradeoff_study([noise(0), noise(1)], backends="va"),
        lambda: fit_study([np.tile(np.uint8([0, 255]), (32, 16))]),
        lambda: fit_study(np.ones((8, 32))),
    ],
)
def test_the_least_input_still_has_a_plot(run, tmp_path):
    study = run()
    assert all(path.stat().st_size for path in study.save(tmp_path))
    assert "nan" not in study.to_markdown()


def test_tables_need_no_matplotlib_and_a_plot_says_how_to_get_it():
    script = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "from wold_index.study import retrieval_study\n"
        "study = retrieval_study(distances=[[0, 1, 2]] * 3, classes=[1, 1, 2])\n"
        "print(study.table['rate'][0]); study.figure()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "1.0\n" and 'pip install ".[study]"' in done.stderr
