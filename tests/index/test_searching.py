import pickle

import numpy as np
import pytest

import wold_index as wi
from tests.support import noise, textures
from wold_index import errors
from wold_index.ranking.options import RANKINGS

BACKENDS = ["va", "faiss-flat", "faiss-ivf", "faiss-hnsw"]


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    some = list(textures().values())[:4]
    return wi.Index.build(tmp_path_factory.mktemp("overlap") / "i", some, tile=64, stride=8)


def cover(box, other):
    sides = np.minimum(np.add(box[:2], box[2:]), np.add(other[:2], other[2:]))
    return np.prod(np.maximum(sides - np.maximum(box[:2], other[:2]), 0)) / np.prod(box[2:])


@pytest.mark.parametrize("ranking", RANKINGS)
def test_every_ranking_finds_a_stored_tile_and_leaves_it_out_by_id(tiled, ranking):
    hits = tiled.search(textures()["weave-1"][:128, 128:], 5, ranking=ranking)
    assert hits.ids[0] == "weave-1.png#128,0"
    assert np.isfinite(hits.distances).all() and (np.diff(hits.distances) >= 0).all()
    assert {"gabor", "mrsar", "harmonic"} <= set(hits[0].components)
    others = tiled.search_by_id("weave-1.png#128,0", 100, ranking=ranking)
    assert len(others) == 47 and "weave-1.png#128,0" not in others.ids


def test_a_new_crop_finds_its_texture(tiled):
    crops = [pixels[50:190, 70:170] for pixels in textures().values()]
    found = tiled.search_many(crops, 1)
    assert [hits[0].source for hits in found] == [f"{name}.png" for name in textures()]
    assert found[3].distances == tiled.search(crops[3], 1).distances


@pytest.mark.parametrize("options", [{}, {"rotation_invariant": True}, {"ranking": "wold"}])
def test_search_many_equals_one_search_each(tiled, options):
    images = [pixels[n : n + 100, :100] for pixels in textures().values() for n in range(4)]
    images[5], images[9] = np.pad(images[5][:60, :60], 20), images[9][:40]
    expected = [list(tiled.search(image, 3, **options)) for image in images]
    assert [list(hits) for hits in tiled.search_many(images, 3, **options)] == expected
    assert tiled.search_many([]) == []


def test_a_plain_margin_is_not_texture_unless_it_was_stored(path):
    some = [pixels[:128, :128] for pixels in textures().values()]
    framed = np.pad(some[0], 20, constant_values=255)
    index = wi.Index.build(path, [*some, framed])
    assert index.search(np.pad(some[1], 20, constant_values=255)).ids[0] == "1"
    assert set(index.search(framed, 2).ids) == {"0", "12"}


def test_several_examples_form_one_query(tiled):
    own = ["sand-1.png#0,0", "sand-1.png#128,128"]
    assert set(tiled.search_by_id(own, 2).ids) == {"sand-1.png#128,0", "sand-1.png#0,128"}
    pixels = textures()["sand-1"]
    assert tiled.search([pixels[:90], pixels[90:]], 1)[0].source == "sand-1.png"


@pytest.mark.parametrize("backend", ["va", "faiss-flat"])
@pytest.mark.parametrize("ranking", RANKINGS)
def test_ties_go_by_id_across_segments(path, ranking, backend):
    names = [f"{number * 37 % 100:02}" for number in range(100)]
    index = wi.Index.build(path, [noise(0)] * 90, ids=names[:90], backend=backend)
    index.add([noise(0)] * 10, ids=names[90:])
    assert index.info()["segments"] == 2
    assert index.search(noise(1), 30, ranking=ranking, candidates=40).ids == sorted(names)[:30]


@pytest.mark.parametrize("ranking", RANKINGS)
def test_degenerate_tiles_have_finite_distances_and_sensible_neighbours(path, ranking):
    stripes = np.tile(np.repeat(np.array([0, 255], np.uint8), 4), (128, 16))
    flat = {f"flat {level}": np.full((128, 128), level, np.uint8) for level in (0, 128, 255)}
    tiles = flat | {"stripes": stripes, "moved": np.roll(stripes, 1, 1), "noise": noise(0, 128)}
    index = wi.Index.build(path, list(tiles.values()), ids=list(tiles))
    found = {name: index.search_by_id(name, ranking=ranking) for name in tiles}
    for hits in found.values():
        assert len(hits) == 5 and np.isfinite(hits.distances).all() and hits.distances[0] >= 0
    assert found["stripes"].ids[0] == "moved" and found["flat 128"].ids[0].startswith("flat")


@pytest.mark.parametrize("share", [0.0, 0.5])
def test_overlapping_tiles_give_k_different_places(overlapping, share):
    options = {"max_overlap": share, "ranking": "gabor"}
    hits = overlapping.search_by_id("0#64,64", 20, **options)
    expected = [("0", (64, 64, 64, 64), None)]
    for hit in overlapping.search_by_id("0#64,64", 10**6, ranking="gabor", max_overlap=1):
        if all(s != hit.source or cover(hit.box, box) <= share for s, box, _ in expected):
            expected.append((hit.source, hit.box, hit.id))
        if len(expected) > 20:
            break
    assert hits.ids == [id_ for _, _, id_ in expected[1:]] and len(hits) == 20
    assert len(overlapping.search_by_id("0#64,64", 20, max_overlap=share, candidates=20)) == 20


def test_group_by_gives_the_best_tile_of_each_source(overlapping):
    query = textures()["weave-1"][:64, :64]
    everything = overlapping.search(query, 10**6, ranking="gabor", max_overlap=1)
    best = {}
    for hit in everything:
        best.setdefault(hit.source, hit.id)
    grouped = overlapping.search(query, 10, ranking="gabor", group_by="source")
    assert grouped.ids == list(best.values())
    assert len({hit.source for hit in overlapping.search(query, 3, group_by="source")}) == 3
    assert len(overlapping.search_by_id("1#0,0", 9, group_by="source", expand=True)) == 4


def test_max_distance_cuts_the_list(tiled):
    hits = tiled.search_by_id("sand-1.png#0,0")
    assert tiled.search_by_id("sand-1.png#0,0", max_distance=hits[2].distance).ids == hits.ids[:3]
    assert len(tiled.search_by_id("sand-1.png#0,0", max_distance=0)) == 0


def test_hits_become_a_table_and_survive_pickling(tiled):
    hits = tiled.search_by_id("sand-1.png#0,0", 4, rotation_invariant=True)
    table = hits.to_arrow()
    assert table["id"].to_pylist() == hits.ids
    assert table["distance"].to_pylist() == hits.distances.tolist()
    assert table["mrsar_distance"].to_pylist() == [hit.components["mrsar"] for hit in hits]
    assert table["angle"].to_pylist() == [hit.angle for hit in hits]
    copy = pickle.loads(pickle.dumps(hits))
    assert list(copy) == list(hits) and copy.to_arrow().equals(table)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 2.5}, "k must be"),
        ({"ranking": "best"}, "ranking must be"),
        ({"candidates": "many"}, "candidates"),
        ({"candidates": 0}, "candidates"),
        ({"max_overlap": 2}, "max_overlap"),
        ({"max_distance": float("nan")}, "max_distance"),
        ({"group_by": "colour"}, "group_by"),
        ({"box": (0, 0, 200, 40)}, "inside"),
        ({"box": (0, 0, 20, 40)}, "32×32"),
    ],
)
def test_bad_options_name_their_cause(tiled, options, cause):
    with pytest.raises(errors.InvalidInputError, match=cause):
        tiled.search(noise(0, 128), **options)


def test_an_unknown_id_is_a_key_error(tiled):
    with pytest.raises(KeyError, match="'nothing'"):
        tiled.search_by_id("nothing")
    assert "nothing" not in tiled and None not in tiled and "sand-1.png#0,0" in tiled


def test_reindex_changes_the_filter_and_keeps_the_results(path, pictures, tiled):
    index = wi.Index.build(path, pictures, tile=128, backend_options={"bits": 4})
    expected = tiled.search_by_id("sand-1.png#0,0", 3).ids
    for backend in BACKENDS[::-1]:
        index.reindex(backend=backend)
        assert wi.Index.open(path).search_by_id("sand-1.png#0,0", 3).ids == expected
    index.reindex(normalization="standard")
    assert index.info()["normalization"] == "standard"
    gabor = [i.search_by_id("sand-1.png#0,0", ranking="gabor").distances[0] for i in (index, tiled)]
    assert gabor[0] != gabor[1]
