"""The sample drawn while describing must give the models that reading the stored rows gives."""

import numpy as np
import pytest
import tifffile

import wold_index as wi
from tests.support import gammas, noise, save
from wold_index.index import fitting, tasks


@pytest.fixture(autouse=True)
def small_tasks_and_sample(monkeypatch):
    monkeypatch.setattr(tasks, "_LEAST_TASK", 1)
    monkeypatch.setattr(tasks, "_BAND_TILES", 64)
    monkeypatch.setattr(fitting, "_SAMPLE_ROWS", 16)


@pytest.fixture
def files(tmp_path):
    return [save(tmp_path / "in" / f"{seed:02}.png", noise(seed, 64, 96)) for seed in range(16)]


def assert_fitted_to_its_rows(index):
    drawn = index._snapshot.models.to_arrays()
    index.compact()
    np.testing.assert_equal(drawn, index._snapshot.models.to_arrays())


@pytest.mark.parametrize("given", [list, iter])
def test_a_build_draws_its_sample_without_reading_its_rows_again(path, files, given, monkeypatch):
    offered, offer = [], fitting.Sample.offer
    monkeypatch.setattr(fitting.Sample, "offer", lambda s, t: (offered.append(len(t)), offer(s, t)))
    index = wi.Index.build(path, given(files), tile=32)
    assert sum(offered) == len(index) and len(offered) > 1
    assert_fitted_to_its_rows(index)


def test_a_refit_takes_old_and_new_rows_but_not_replaced_ones(path, files):
    index = wi.Index.build(path, files[:8], tile=32)
    for seed, file in enumerate(files[:4], 50):
        save(file, noise(seed, 64, 96))
    assert index.add(files).replaced == 24
    assert_fitted_to_its_rows(index)


def test_a_refit_takes_the_rows_whose_metadata_changed_with_it(path, files):
    index = wi.Index.build(path, files[:8], tile=32)
    index.add(files, metadata={file.name: {"kept": True} for file in files})
    assert_fitted_to_its_rows(index)


def test_a_resumed_build_is_fitted_to_the_earlier_rows_too(path, files):
    def interrupt(done, total, items):
        if done > 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wi.Index.build(path, files, tile=32, progress=interrupt)
    assert_fitted_to_its_rows(wi.Index.build(path, files, tile=32))


def test_the_good_bands_of_a_raster_that_fails_are_not_fitted(path, files):
    file = files[0].with_name("large.tif")
    tifffile.imwrite(file, noise(99, 1024, 512), tile=(128, 128), compression="zlib")
    with tifffile.TiffFile(file) as tiff:
        last = tiff.pages[0].dataoffsets[-1]
    content = file.read_bytes()
    file.write_bytes(content[:last] + bytes(100) + content[last + 100 :])
    index = wi.Index.build(path, file.parent, tile=32)
    assert list(index.report.failed) == ["large.tif"]
    assert_fitted_to_its_rows(index)


def test_lots_are_uniform_and_follow_the_rows():
    gamma = gammas(20_000)
    drawn = fitting.lots(gamma)
    np.testing.assert_allclose(np.sort(drawn), np.linspace(0, 1, len(drawn)), atol=0.015)
    np.testing.assert_array_equal(fitting.lots(gamma[::-3]), drawn[::-3])
