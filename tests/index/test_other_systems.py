"""What Windows and macOS do differently, acted out on any system."""

import os

import pytest

import wold_index as wi
from tests.support import noise
from wold_index.errors import IndexExistsError


def test_a_stopped_build_resumes_without_its_lock_file_and_with_litter(path, pictures, described):
    def stop(done, total, items):
        if items:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wi.Index.build(path, pictures, tile=32, stride=16, progress=stop, threads=1)
    (path / "lock").unlink(missing_ok=True)
    (path / ".DS_Store").touch()
    assert wi.Index.build(path, pictures, tile=32, stride=16, threads=1).count() == 12 * 15 * 15
    assert len(described) == 12


def test_a_users_own_staging_folder_is_no_stopped_build(path):
    (path / "staging").mkdir(parents=True)
    (path / "staging/notes.txt").touch()
    (path / "lock").touch()
    with pytest.raises(IndexExistsError):
        wi.Index.build(path, noise(0))
    assert (path / "staging/notes.txt").exists()


def test_a_commit_outwaits_a_reader_of_the_manifest(path, monkeypatch):
    index, replace, refusals = wi.Index.create(path), os.replace, [PermissionError()] * 3

    def busy(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", busy)
    index.add(noise(0))
    assert len(wi.Index.open(path)) == 1
