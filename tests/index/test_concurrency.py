import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import wold_index as wi
from tests.index.writers import add_each, replace_pairs
from tests.support import gammas, ids_of
from wold_index.storage import files


def processes(count):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def test_a_reader_keeps_its_snapshot_until_it_refreshes(path, monkeypatch):
    monkeypatch.setattr(files, "_LEAST_MAPPED_BYTES", 1)
    writer = wi.Index.from_vectors(path, gammas(100))
    reader = wi.Index.open(path)
    writer.delete([str(n) for n in range(50)])
    writer.compact()
    assert len(reader) == 100 and reader.search_by_vector(gammas(1)).ids[0] == "0"
    assert len(reader.descriptors("0")) == 1
    assert reader.refresh() and len(reader) == 50 and not reader.refresh()


def test_writers_in_threads_and_processes_all_land(path):
    index = wi.Index.from_vectors(path, gammas(1), ids="first")
    with processes(2) as pool, ThreadPoolExecutor(2) as threads:
        jobs = [pool.submit(add_each, index, name, 20) for name in "ab"]
        jobs += [threads.submit(add_each, index, name, 20) for name in "cd"]
        expected = ["first", *(name for job in jobs for name in job.result())]
    index.refresh()
    assert ids_of(index) == sorted(expected)
    index.verify()


def test_readers_see_whole_commits_while_another_process_writes_and_compacts(path):
    shared = wi.Index.from_vectors(path, gammas(200), metadata={"round": -1})
    seen, stop = set(), threading.Event()

    def read(fresh):
        while not stop.is_set():
            shared.refresh()
            index = wi.Index.open(path) if fresh else shared
            hits = index.search_by_vector(gammas(1), 300)
            rounds = {hit.metadata["round"] for hit in hits if hit.id in ("0", "199")}
            assert len(hits) == 200 and len(rounds) == 1
            seen.update(rounds)
            if fresh:
                index.verify()

    with processes(1) as pool, ThreadPoolExecutor(2) as threads:
        readers = [threads.submit(read, fresh) for fresh in (True, False)]
        try:
            pool.submit(replace_pairs, shared, 60).result()
        finally:
            stop.set()
        for reader in readers:
            reader.result()
    assert len(seen) > 2


def test_opening_starts_again_when_a_file_vanishes_under_it(path, monkeypatch):
    writer, read_file = wi.Index.from_vectors(path, gammas(10)), files.read_file
    for victim in (".models", ".parquet", ".search"):

        def racing(file, victim=victim):
            if file.suffix == victim:
                monkeypatch.undo()
                writer.add(gammas(1))
            return read_file(file)

        monkeypatch.setattr(files, "read_file", racing)
        assert len(wi.Index.open(path)) == len(writer)


@pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX permissions")
def test_a_read_only_folder_can_be_searched(path):
    wi.Index.from_vectors(path, gammas(10))
    (path / "lock").unlink()
    next(path.glob("*.search")).unlink()
    path.chmod(0o555)
    before = path.stat().st_mtime_ns
    index = wi.Index.open(path)
    assert len(index.search_by_id("3", 4)) == 4
    assert path.stat().st_mtime_ns == before
    if os.geteuid():  # root may write anywhere
        with pytest.raises(wi.WoldIndexError, match="cannot write"):
            index.delete("3")
    path.chmod(0o755)
