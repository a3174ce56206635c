"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

import wold_index as wi
from tests.cli.conftest import run  # noqa: F401
from tests.support import save, save_textures, textures

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    save(folder / "query.png", textures()["weave-1"][40:200, 60:220])
    wi.Index.build(folder / "textures.wold", save_textures(folder / "textures"), tile=128)
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, scratch, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(scratch, tmp_path / "copy"))
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_console_examples_run(page, scratch, tmp_path, run):  # noqa: F811
    shutil.copytree(scratch, tmp_path, dirs_exist_ok=True)
    for line in re.findall(r"^\$ wold-index (.*)", "".join(blocks(page, "console")), re.M):
        result = run(*shlex.split(line, comments=True))
        assert result.status == 0, f"{line}: {result.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_docstring_examples_run():
    package = Path(wi.__file__).parent
    files = [file for file in package.rglob("*.py") if ">>>" in file.read_text("utf-8")]
    assert files
    for file in files:
        name = ".".join(file.relative_to(package.parent).with_suffix("").parts)
        assert not doctest.testmod(importlib.import_module(name)).failed, name
