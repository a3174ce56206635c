import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import wold_index as wi
from wold_index.errors import InvalidInputError
from wold_index.features.recipe import Recipe
from wold_index.features.synthesis import sample_textures
from wold_index.ranking import mrsar
from wold_index.ranking.options import RANKINGS
from wold_index.ranking.turning import TURNS, turned_gamma, turned_mrsar

PICTURES = sample_textures(12, 256)
TILES = {
    f"{name}/{y}{x}": picture[128 * y : 128 * y + 128, 128 * x : 128 * x + 128]
    for name, picture in PICTURES.items()
    for y in (0, 1)
    for x in (0, 1)
}
Y, X = np.indices((128, 128))
ODD = {
    **{f"flat/{level}": np.full((128, 128), level, np.uint8) for level in (0, 10, 128, 140, 255)},
    **{f"bars/{n}": (X // n % 2 * 255).astype(np.uint8) for n in (4, 5)},
    **{f"rows/{n}": (Y // n % 2 * 255).astype(np.uint8) for n in (4, 5)},
    "speck/1": np.where((X == 60) & (Y == 60), 254, 255).astype(np.uint8),
}
ALL = TILES | ODD


def build(folder, items, **choices):
    return wi.Index.build(folder / "index", list(items.values()), ids=list(items), **choices)


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    presets = "default", "photo", "paper"
    return {p: build(tmp_path_factory.mktemp(p), ALL, preset=p) for p in presets}


@pytest.fixture(scope="module")
def index(indexes):
    return indexes["default"]


def kinds(hits):
    return {id_.split("/")[0] for id_ in hits.ids}


def centre(picture):
    top, left = (side // 2 - 64 for side in picture.shape)
    return picture[top : top + 128, left : left + 128]


def turned(picture, angle):
    return centre(ndimage.rotate(picture / 255, angle, reshape=False)).clip(0, 1)


@pytest.mark.parametrize("preset", ["default", "photo", "paper"])
@pytest.mark.parametrize(
    "options",
    [{"ranking": r, "rotation_invariant": turn} for r in RANKINGS for turn in (False, True)]
    + [{"expand": True}, {"colour": 1.0}, {"scales": [0.7, 1]}],
    ids=str,
)
def test_a_stored_image_comes_first_at_zero(indexes, preset, options):
    for id_ in [*list(TILES)[::7], "flat/0", "flat/140", "speck/1"]:
        hits = indexes[preset].search(ALL[id_], len(ALL), **options)
        assert (hits.ids[0], hits.distances[0]) == (id_, 0)
        assert np.isfinite(hits.distances).all()


def test_fused_is_the_documented_function_of_its_components(index):
    query = centre(PICTURES["weave-1"])
    harmonicity = index.snapshot.models.harmonicity.posterior(wi.describe([query]).energy_ratio)[0]
    assert harmonicity > 0.5
    for hit in index.search(query, 20, colour=0.5):
        c = hit.components
        product = (
            c["calibrated"] * (1 + c["mrsar"]) ** 0.06 * (1 + 0.1 * harmonicity * c["harmonic"])
        )
        assert hit.distance == pytest.approx(product + 0.002 * c["gabor"] + 0.5 * c["colour"], 1e-5)


def test_a_distance_does_not_depend_on_the_other_candidates(index):
    few, every = (index.search_by_id("sand-1/00", k, candidates=k) for k in (5, len(ALL)))
    known = dict(zip(every.ids, every.distances, strict=True))
    assert [known[id_] for id_ in few.ids] == few.distances.tolist()


@pytest.mark.parametrize("options", [{}, {"expand": True}, {"rotation_invariant": True}], ids=str)
def test_tiles_find_the_rest_of_their_picture(index, options):
    for id_ in TILES:
        assert kinds(index.search_by_id(id_, 3, **options)) == {id_.split("/")[0]}


def test_flat_and_striped_tiles_find_their_like(index):
    assert index.search_by_id("flat/128", 1).ids == ["flat/140"]
    assert kinds(index.search_by_id("flat/10", 4)) == {"flat"}
    assert index.search_by_id("bars/4", 1).ids == ["bars/5"]
    assert index.search_by_id("bars/4", 1, rotation_invariant=True).ids == ["rows/4"]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("options", [{}, {"expand": True}], ids=str)
def test_a_tiny_index_tells_a_match_from_a_stranger(tmp_path, count, options):
    names = list(PICTURES)[:count]
    tiny = build(tmp_path, {name: TILES[f"{name}/00"] for name in names})
    stranger = tiny.search(TILES["leopard-1/00"], 1, **options)
    for name in names:
        hits = tiny.search(TILES[f"{name}/11"], 1, **options)
        assert hits.ids == [name]
        assert hits.distances[0] < 0.7 < stranger.distances[0]


def test_an_index_of_copies_ranks_them_by_id(tmp_path):
    copies = build(tmp_path, {f"{n:02}": TILES["sand-1/00"] for n in range(12)})
    for expand in False, True:
        hits = copies.search(TILES["sand-1/00"], 12, expand=expand)
        assert hits.ids == sorted(hits.ids)
        assert not hits.distances.any()


@pytest.mark.parametrize("name", ["wood-1", "corduroy-1", "brushed-1", "bricks-1"])
@pytest.mark.parametrize("angle", [25, 110])
def test_a_turned_query_reports_the_turn_that_undoes_it(index, name, angle):
    query = turned(PICTURES[name], -angle)
    hits = index.search(query, 4, rotation_invariant=True, candidates=8)
    assert kinds(hits) == {name}
    assert hits[0].angle == pytest.approx(angle, abs=6)
    assert index.search(query, 1)[0].angle is None


@pytest.mark.parametrize("ranking", RANKINGS)
def test_every_ranking_finds_a_tile_turned_by_a_quarter(index, ranking):
    query = np.rot90(TILES["corduroy-1/00"])
    (hit,) = index.search(query, 1, ranking=ranking, rotation_invariant=True)
    assert hit.id.startswith("corduroy-1")
    assert hit.angle == pytest.approx(90, abs=2)


def test_turned_descriptors_are_nearest_to_those_of_the_picture_turned_the_same_way():
    plain, actual = (wi.describe([turned(PICTURES["ripples-1"], angle)]) for angle in (0, 30))
    assert np.abs(turned_gamma(plain.gamma[0]) - actual.gamma).sum(axis=1).argmin() == 1
    row = mrsar.derive_rows(actual.mrsar_mean, actual.mrsar_factor)[0]
    assert TURNS[mrsar.distances(row, turned_mrsar(plain)).argmin()] == pytest.approx(30, abs=15)


@pytest.mark.parametrize("name", ["weave-1", "honeycomb-1", "leopard-1"])
def test_scales_find_a_zoomed_query_and_report_the_zoom(index, name):
    query = Image.fromarray(PICTURES[name]).resize((512, 512), Image.Resampling.BICUBIC)
    hits = index.search(query, 4, scales=[0.25, 0.5, 1, 4])
    assert kinds(hits) == {name}
    assert {hit.scale for hit in hits} == {0.5}


def test_scales_that_leave_too_little_are_skipped_or_refused(index):
    assert index.search(TILES["sand-1/00"], 1, scales=[0.1, 1])[0].scale == 1
    with pytest.raises(InvalidInputError, match="shrinks the 128×128 query"):
        index.search(TILES["sand-1/00"], scales=[0.1, 0.2])


def test_several_examples_give_the_geometric_mean_of_their_distances(index):
    examples = [centre(PICTURES[name]) for name in ("sand-1", "bricks-1")]
    first, second, both = (
        {hit.id: hit.distance for hit in index.search(query, len(ALL))}
        for query in (*examples, examples)
    )
    assert both == pytest.approx({id_: (first[id_] * second[id_]) ** 0.5 for id_ in ALL}, 1e-5)


def test_expansion_keeps_the_distance_of_each_place(index):
    plain, expanded = (index.search_by_id("marble-1/00", 40, expand=e) for e in (False, True))
    assert expanded.ids != plain.ids
    assert np.array_equal(expanded.distances, plain.distances)


@pytest.mark.parametrize("expand", [False, True])
def test_colour_counts_only_when_it_is_given_weight(tmp_path, expand):
    def tinted(id_, tint):
        return (TILES[id_][:, :, None] * np.array(tint)).astype(np.uint8)

    red, green = (1, 0.5, 0.5), (0.5, 0.755, 0.5)  # equally bright
    items = {"green": tinted("sand-1/00", green), "red": tinted("sand-1/11", red)}
    coloured = build(tmp_path, items | {"other": tinted("wood-1/00", red)})
    query = tinted("sand-1/00", red)
    assert coloured.search(query, 1, expand=expand).ids == ["green"]
    assert coloured.search(query, 1, colour=1, expand=expand).ids == ["red"]


def test_the_photo_preset_finds_dark_blurred_queries_through_a_narrow_filter(indexes):
    def found(index):
        queries = {n: ndimage.gaussian_filter(centre(p) / 600, 0.7) for n, p in PICTURES.items()}
        return sum(kinds(index.search(q, 1, candidates=8)) == {n} for n, q in queries.items())

    assert found(indexes["default"]) < found(indexes["photo"]) == len(PICTURES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranking": "best"}, "ranking must be one of"),
        ({"expand": "yes"}, "expand must be True or False"),
        ({"colour": -1}, "colour must be a number"),
        ({"colour": float("nan")}, "colour must be a number"),
        ({"scales": "1"}, "scales must be a list"),
        ({"scales": []}, "at least one zoom"),
        ({"scales": [0]}, "each of scales"),
        ({"scales": [1] * 33}, "at most 32"),
        ({"expand": True, "ranking": "gabor"}, "needs ranking='fused'"),
    ],
)
def test_bad_options_are_refused_by_name(index, options, message):
    with pytest.raises(wi.WoldIndexError, match=message):
        index.search(TILES["sand-1/00"], **options)


def test_a_recipe_with_a_feature_from_another_release_is_refused():
    stored = Recipe.for_preset("photo").to_json()
    assert Recipe.from_json(stored) == Recipe.for_preset("photo")
    stored["features"]["patterns"]["version"] += 1
    with pytest.raises(wi.WoldIndexError, match="'patterns'"):
        Recipe.from_json(stored)
