import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wold_index as wi


@pytest.fixture
def results(plugin, dataset):
    import fiftyone.brain as fob

    return fob.compute_similarity(dataset, backend="wold", embeddings=False, brain_key="wold")


def ids_of(view):
    return view.values("id")


def test_a_query_by_id_gets_itself_and_then_the_full_rerank(dataset, results, tmp_path):
    query = dataset.first()
    view = dataset.sort_by_similarity(query.id, k=12, dist_field="distance")
    own = wi.Index.build(tmp_path / "own", dataset.values("filepath"), ids=ids_of(dataset))
    hits = own.search_by_id(query.id, 11)
    assert hits.ids != own.search_by_id(query.id, 11, ranking="gabor").ids
    assert ids_of(view) == [query.id, *hits.ids]
    assert view.values("distance") == pytest.approx([0, *hits.distances], rel=1e-4)
    assert view.values("texture")[:4] == [query.texture] * 4


def test_results_are_limited_to_the_current_view(fo, dataset, results):
    query, later = dataset.first(), dataset.match(fo.ViewField("part") >= 2)
    view = later.sort_by_similarity(query.id, k=5)
    assert len(view) == 5 and set(ids_of(view)) < set(ids_of(later))
    assert view.values("texture")[:2] == [query.texture] * 2
    assert len(later.sort_by_similarity(query.id)) == 12
    assert len(dataset.match(fo.ViewField("part") > 9).sort_by_similarity(query.id, k=3)) == 0
    assert len(dataset.sort_by_similarity(query.id)) == 24


def test_reverse_gives_the_least_similar(dataset, results):
    query = dataset.first().id
    everything = ids_of(dataset.sort_by_similarity(query))
    assert ids_of(dataset.sort_by_similarity(query, k=3, reverse=True)) == everything[:-4:-1]


def test_several_ids_are_one_query(dataset, results):
    ids = ids_of(dataset)
    view = dataset.sort_by_similarity(ids[4:6], k=4)
    assert ids_of(view)[:2] == ids[4:6] and set(ids_of(view)) == set(ids[4:8])
    separate, _ = results._kneighbors([ids[0], ids[4]], k=4)
    assert list(map(set, separate)) == [set(ids[:4]), set(ids[4:8])]


def test_embeddings_are_gamma_and_serve_as_queries(dataset, results):
    last = dataset.last()
    gamma, ids, labels = results.get_embeddings([last.id])
    assert np.array_equal(gamma, wi.describe(last.filepath).gamma)
    assert ids.tolist() == [last.id] and labels is None
    assert ids_of(dataset.sort_by_similarity(gamma[0], k=2))[0] == last.id
    assert results.get_embeddings()[0].shape == (24, 32)


def test_samples_are_added_and_removed(plugin, dataset):
    ids = ids_of(dataset)
    results = plugin.compute_similarity(dataset[:20], brain_key="wold")
    assert results.total_index_size == 20
    embeddings, new, _ = results.compute_embeddings(dataset, skip_existing=True)
    assert new.tolist() == ids[20:]
    results.add_to_index(embeddings, new)
    assert set(ids_of(dataset.sort_by_similarity(ids[20], k=4))) == set(ids[20:])

    results.remove_from_index(sample_ids=ids[21:23])
    assert results.total_index_size == results.index_size == 22
    assert ids_of(dataset.sort_by_similarity(ids[20], k=2)) == [ids[20], ids[23]]
    results.remove_from_index(sample_ids=ids[21])
    with pytest.raises(ValueError, match=f"not in the index: 1, such as '{ids[21]}'"):
        results.remove_from_index(sample_ids=ids[20:22], allow_missing=False)
    with pytest.raises(ValueError, match="already in the index"):
        results.add_to_index(None, ids[20:22], overwrite=False, allow_existing=False)
    with pytest.raises(wi.WoldIndexError, match=ids[21]):
        dataset.sort_by_similarity(ids[21], k=2)
    assert results.total_index_size == 22


def test_samples_deleted_from_the_dataset_take_up_no_place(dataset, results):
    query = dataset.first().id
    before = ids_of(dataset.sort_by_similarity(query, k=7))
    dataset.delete_samples(before[1:3])
    assert ids_of(dataset.sort_by_similarity(query, k=5)) == [query, *before[3:]]


def test_overwrite_decides_whether_a_new_file_is_described(dataset, results):
    first, last = dataset.first(), dataset.last()
    before = results.get_embeddings([first.id, last.id])[0]
    first.filepath = last.filepath
    first.save()
    results.add_to_index(None, [first.id], overwrite=False)
    assert np.array_equal(results.get_embeddings([first.id])[0][0], before[0])
    results.add_to_index(None, [first.id])
    assert np.array_equal(results.get_embeddings([first.id])[0][0], before[1])


def test_unreadable_samples_are_left_out_by_name(fo, plugin, dataset, tmp_path, caplog):
    (tmp_path / "cut.png").write_bytes(Path(dataset.first().filepath).read_bytes()[:999])
    cut, _ = dataset.add_samples(fo.Sample(tmp_path / name) for name in ("cut.png", "gone.png"))
    results = plugin.compute_similarity(dataset)
    assert results.total_index_size == 24
    assert "gone.png" in caplog.text and cut in caplog.text


def test_another_process_reloads_the_run_with_its_options(plugin, dataset):
    results = plugin.compute_similarity(dataset, brain_key="wold", preset="paper", ranking="mrsar")
    ids = ids_of(dataset)
    script = (
        "import json, sys, fiftyone as fo\n"
        "dataset = fo.load_dataset(sys.argv[1])\n"
        "dataset.load_brain_results('wold').remove_from_index(sys.argv[3])\n"
        "print(json.dumps(dataset.sort_by_similarity(sys.argv[2], k=9).values('id')))"
    )
    command = [sys.executable, "-c", script, dataset.name, *ids[:2]]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]
    index = wi.Index.open(results.config.index_path)
    expected = [ids[0], *index.search_by_id(ids[0], 8, ranking="mrsar").ids]
    assert index.info()["preset"] == "paper" and ids[1] not in index
    assert json.loads(printed) == expected == ids_of(dataset.sort_by_similarity(ids[0], k=9))


def test_deleting_the_run_deletes_its_folder(dataset, results):
    assert Path(results.config.index_path).is_dir()
    dataset.delete_brain_run("wold")
    assert not Path(results.config.index_path).exists()


def test_cleanup_deletes_only_its_own_index(plugin, dataset, tmp_path):
    first = plugin.compute_similarity(dataset, brain_key="first", index_path=tmp_path / "index")
    with pytest.raises(FileExistsError):
        plugin.compute_similarity(dataset, brain_key="second", index_path=tmp_path / "index")
    assert len(dataset.sort_by_similarity(dataset.first().id, k=3)) == 3
    first.cleanup()
    assert not (tmp_path / "index").exists()

    plugin.compute_similarity(dataset, brain_key="second", index_path=tmp_path / "index")
    dataset.delete_brain_run("first")
    assert len(wi.Index.open(tmp_path / "index")) == 24
    (tmp_path / "index" / "notes.txt").write_text("mine")
    dataset.delete_brain_run("second")
    assert [path.name for path in (tmp_path / "index").iterdir()] == ["notes.txt"]


def test_a_clone_searches_but_cannot_harm_the_original(dataset, results):
    clone, query = dataset.clone(), dataset.first().id
    expected = ids_of(dataset.sort_by_similarity(query, k=5))
    assert ids_of(clone.sort_by_similarity(query, k=5)) == expected
    with pytest.raises(ValueError, match="belongs to the dataset"):
        clone.load_brain_results("wold").remove_from_index(query)
    clone.delete_brain_run("wold")
    assert len(wi.Index.open(results.config.index_path)) == 24


def test_every_image_slice_of_a_grouped_dataset_is_indexed(fo, plugin, pictures):
    import fiftyone.brain as fob

    dataset, paths = fo.Dataset(), list(pictures)
    for left, right in zip(paths[:4], paths[4:8], strict=True):
        group = fo.Group()
        pair = {"left": left, "right": right}
        dataset.add_samples([fo.Sample(path, group=group.element(n)) for n, path in pair.items()])
    results = fob.compute_similarity(dataset, backend="wold", embeddings=False, brain_key="wold")
    assert results.total_index_size == 8
    flat = dataset.select_group_slices()
    assert len(flat.sort_by_similarity(flat.first().id, k=6)) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tile": 64}, "not 'tile'"),
        ({"patches_field": "boxes"}, "whole images"),
        ({"preset": "best"}, "preset must be one of"),
        ({"ranking": "best"}, "ranking must be one of"),
    ],
)
def test_bad_options_leave_no_run_and_no_folder(plugin, dataset, tmp_path, options, cause):
    with pytest.raises(wi.WoldIndexError, match=cause):
        plugin.compute_similarity(dataset, brain_key="wold", index_path=tmp_path / "i", **options)
    assert not dataset.list_brain_runs() and not (tmp_path / "i").exists()


def test_other_embeddings_are_refused(dataset, results):
    with pytest.raises(ValueError, match="cannot use other embeddings"):
        results.add_to_index(np.ones((1, 512)), [dataset.first().id])


def test_the_manuals_examples_run(fo, pictures, tmp_path, monkeypatch):
    first = Path(next(iter(pictures)))
    shutil.copytree(first.parent, tmp_path / "textures")
    shutil.copy(first, tmp_path / "query.png")
    monkeypatch.chdir(tmp_path)
    manual, names = (Path(__file__).parents[1] / "docs" / "fiftyone.md").read_text("utf-8"), {}
    exec("".join(re.findall(r"```py\n(.*?)```", manual, re.DOTALL)), names)
    assert len(names["alike"]) == len(names["among_others"]) == 5
    assert names["dataset"].list_brain_runs() == ["texture"]
