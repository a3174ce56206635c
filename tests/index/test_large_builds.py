"""Builds in many tasks: bands, executors, Dask and resuming."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image

import wold_index as wi
from tests.support import ids_of, noise, save
from wold_index import errors
from wold_index.index import tasks


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for seed in range(24):
        save(folder / f"{seed:02}.png", noise(seed, 64, 96))
    tifffile.imwrite(folder / "large.tif", noise(99, 640, 512), tile=(128, 128))
    return folder


@pytest.fixture(scope="module")
def local(folder, tmp_path_factory):
    return wi.Index.build(tmp_path_factory.mktemp("local") / "index", folder, tile=32, threads=1)


@pytest.fixture
def small_tasks(monkeypatch, local):
    monkeypatch.setattr(tasks, "_LEAST_TASK", 2)
    monkeypatch.setattr(tasks, "_BAND_TILES", 64)


def assert_same(index, other):
    ids = ids_of(other)
    assert ids_of(index) == ids
    expected = other.descriptors(ids)
    for name, values in index.descriptors(ids).fields.items():
        np.testing.assert_array_equal(values, expected.fields[name])
    for id_ in ids[::60]:
        assert list(index.search_by_id(id_)) == list(other.search_by_id(id_))


def test_bands_and_threads_do_not_change_the_result(path, folder, local, small_tasks, described):
    described.clear()
    seen = []
    index = wi.Index.build(path, folder, tile=32, threads=3, progress=lambda *at: seen.append(at))
    assert described.count("large.tif") == 5
    assert_same(index, local)
    assert seen[-1] == (pytest.approx(25), 25, len(local)) and len(seen) > 5


@pytest.mark.parametrize("workers", ["one thread", "eight threads", "an executor"])
@pytest.mark.parametrize("form", ["array", "PIL image", "file's content"])
def test_the_pictures_that_wait_are_bounded_in_bytes(tmp_path, path, monkeypatch, form, workers):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 4), np.uint8) | 1
    Image.fromarray(pixels).save(tmp_path / "one.png")
    forms = {"array": pixels, "PIL image": Image.fromarray(pixels)}
    picture = forms.get(form, (tmp_path / "one.png").read_bytes())
    monkeypatch.setattr(tasks, "_WAITING_BYTES", 64 * pixels.nbytes)
    done, waiting = [0], []

    def stream():
        for drawn in range(400):
            waiting.append(drawn - done[-1])
            yield picture

    with ThreadPoolExecutor(2) as pool:
        options = {"one thread": {"threads": 1}, "eight threads": {"threads": 8}}
        options = options.get(workers, {"executor": pool, "threads": 2})
        index = wi.Index.build(path, stream(), progress=lambda n, *_: done.append(n), **options)
    assert len(index) == 400
    assert max(waiting) <= 2 * 64 + 16  # each task may go one picture over its share


def test_large_pictures_are_drawn_from_a_stream_one_at_a_time(path, monkeypatch):
    monkeypatch.setattr(tasks, "_WAITING_BYTES", 1)
    done, waiting = [0], []

    def stream():
        for drawn in range(6):
            waiting.append(drawn - done[-1])
            yield noise(drawn, 1000, 1000) / 255

    wi.Index.build(path, stream(), threads=1, progress=lambda n, *_: done.append(n))
    assert max(waiting) <= 1


def test_a_process_pool_gives_the_local_result(path, folder, local, small_tasks):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(wi.Index.build(path, folder, tile=32, executor=pool), local)


@pytest.mark.skipif(sys.platform != "linux", reason="sends SIGKILL")
def test_dask_gives_the_local_result_though_a_worker_is_killed(path, folder, local, small_tasks):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done, total, items):
            if items and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        address = cluster.scheduler_address
        index = wi.Index.build(path, folder, tile=32, scheduler=address, progress=kill_one)
    assert not victims
    assert_same(index, local)


@pytest.mark.skipif(sys.platform != "linux", reason="sends SIGKILL")
def test_a_killed_build_resumes(path, folder, local, small_tasks, described):
    script = """if True:
        import os, sys, wold_index as wi, wold_index.index.tasks as tasks
        tasks._LEAST_TASK, tasks._BAND_TILES = 2, 64
        stop = lambda done, total, items: items > 250 and os.kill(os.getpid(), 9)
        wi.Index.build(sys.argv[1], sys.argv[2], tile=32, threads=1, progress=stop)
    """
    assert subprocess.run([sys.executable, "-c", script, path, folder]).returncode == -9
    with pytest.raises(errors.IndexNotFoundError, match="resume"):
        wi.Index.open(path)
    torn = min((path / "staging").iterdir(), key=lambda file: file.stat().st_mtime_ns)
    torn.write_bytes(torn.read_bytes()[:100])
    described.clear()
    assert_same(wi.Index.build(path, folder, tile=32), local)
    assert "00.png" in described and "10.png" not in described
    assert 0 < described.count("large.tif") < 5 and not (path / "staging").exists()


def test_a_resumed_build_takes_nothing_stale(tmp_path, path, monkeypatch, described):
    monkeypatch.setattr(tasks, "_LEAST_TASK", 1)
    files = [save(tmp_path / "in" / f"{seed}.png", noise(seed, 64)) for seed in range(4)]

    def interrupt(done, total, items):
        if done == 3:
            raise KeyboardInterrupt

    for options, expected in [({"tile": 32}, ["1.png", "3.png"]), ({}, [f.name for f in files])]:
        with pytest.raises(KeyboardInterrupt):
            wi.Index.build(path, files, tile=32, threads=1, progress=interrupt, overwrite=True)
        save(files[1], noise(len(expected) + 10, 64))
        described.clear()
        wi.Index.build(path, files, threads=1, overwrite=True, **options)
        assert described == expected


def test_a_raster_that_fails_in_one_band_adds_nothing(tmp_path, path, small_tasks):
    file = tmp_path / "in" / "large.tif"
    save(file.with_name("good.png"), noise(0))
    tifffile.imwrite(file, noise(1, 1024, 512), tile=(128, 128), compression="zlib")
    with tifffile.TiffFile(file) as tiff:
        last = tiff.pages[0].dataoffsets[-1]
    content = file.read_bytes()
    file.write_bytes(content[:last] + bytes(100) + content[last + 100 :])
    index = wi.Index.build(path, file.parent, tile=32)
    assert ids_of(index) == ["good.png#0,0"] and list(index.report.failed) == ["large.tif"]
    assert index.report.added == 1
