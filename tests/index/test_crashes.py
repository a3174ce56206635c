import errno
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import wold_index as wi
from tests.support import noise
from wold_index import errors
from wold_index.index import writer
from wold_index.storage import files


def compact_on_two_threads(index):
    with mock.patch.object(writer, "BATCH_ROWS", 16):
        index.compact(threads=2)


OPERATIONS = {
    "add": lambda index: index.add([noise(200), noise(201)], ids=["5", "new"], metadata={"n": 1}),
    "staged add": lambda index: index.add(iter([noise(200)]), metadata={"n": 1}),
    "delete": lambda index: index.delete(["5", "tail"]),
    "update": lambda index: index.update_metadata("5", {"n": 1}),
    "compact": lambda index: index.compact(),
    "compact on two threads": compact_on_two_threads,
}


class FaultyOs:
    """The `os` of the file seam. It notes its calls, and fails those for which `fails` holds."""

    def __init__(self, fails=lambda number: False):
        self.calls, self._fails, self._names = [], fails, {}

    def __getattr__(self, name):
        real = getattr(os, name)
        if name not in ("open", "write", "fsync", "replace", "unlink", "stat"):
            return real

        def call(target, *arguments):
            self.calls.append((name, Path(self._names.get(target, target)).name))
            if self._fails(len(self.calls) - 1):
                if name == "write":
                    real(target, arguments[0][: len(arguments[0]) // 2])
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            result = real(target, *arguments)
            if name == "open":
                self._names[result] = target
            return result

        return call


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    images = [noise(seed) for seed in range(70)]
    index = wi.Index.build(tmp_path_factory.mktemp("faults") / "index", images, metadata={"n": 0})
    index.add(noise(99), ids="tail")
    index.delete("7")
    return index.path


def state(path):
    index = wi.Index.open(path)
    index.verify()
    assert len(index.search(noise(0), 3)) == 3
    return {row["id"]: row["n"] for row in index.scan().to_pylist()}


def calls_of(operation, original, path, monkeypatch):
    index = wi.Index.open(shutil.copytree(original, path))
    with monkeypatch.context() as patch:
        patch.setattr(files, "os", watched := FaultyOs())
        OPERATIONS[operation](index)
    return watched.calls


@pytest.mark.parametrize("lasting", [False, True], ids=["one failure", "failing from then on"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_failure_at_any_file_operation_leaves_the_old_or_the_new_state(
    original, tmp_path, monkeypatch, operation, lasting
):
    calls = calls_of(operation, original, tmp_path / "clean", monkeypatch)
    old, new = state(original), state(tmp_path / "clean")
    for number in range(len(calls)):
        index = wi.Index.open(path := shutil.copytree(original, tmp_path / str(number)))
        with monkeypatch.context() as patch:
            fails = number.__le__ if lasting else number.__eq__
            patch.setattr(files, "os", FaultyOs(fails))
            try:
                OPERATIONS[operation](index)
                allowed = [new]
            except errors.StorageError as error:
                assert error.errno == errno.ENOSPC
                allowed = [old, new]
        assert (found := state(path)) in allowed, calls[number]
        index.add(noise(300), ids="after")
        assert state(path) == found | {"after": None}
        assert len(list(path.iterdir())) == len(index.snapshot.manifest.files()) + 2


@pytest.mark.parametrize("operation", OPERATIONS)
def test_files_are_durable_before_the_manifest_names_them(original, path, monkeypatch, operation):
    calls = calls_of(operation, original, path, monkeypatch)
    commit = [name for name, _ in calls].index("replace")
    written = {file for name, file in calls if name == "write"}
    for file in written - {file for file in written if file.endswith((".search", ".arrows"))}:
        last_write = max(n for n, call in enumerate(calls) if call == ("write", file))
        assert last_write < calls.index(("fsync", file)) < commit
    syncs = [number for number, call in enumerate(calls) if call == ("fsync", path.name)]
    assert syncs[0] < commit < syncs[-1]
    assert not any(name == "unlink" for name, _ in itertools.islice(calls, syncs[-1]))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_kill_9_at_200_random_moments_loses_no_acknowledged_write(path, request):
    command = [sys.executable, "-m", "tests.index.killing", str(path), "200"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=request.config.rootpath)
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == ["add", "compact", "delete"]
