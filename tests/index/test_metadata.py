import datetime

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wold_index as wi
from tests.support import gammas, ids_of, noise, save
from wold_index import errors

ROWS = {
    "a": {"colour": "red", "price": 10, "new": True, "tags": ["x", "y"], "big": 2**62 + 1},
    "b": {"colour": "blue", "price": 29.5, "new": False, "tags": [], "big": 2**62},
    "c": {"colour": "red", "price": 30, "seen": datetime.date(2020, 2, 29), "tags": ["y"]},
    "d": {"price": float("nan"), "later": None},
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    images = [noise(seed) for seed in range(4)]
    path = tmp_path_factory.mktemp("shop") / "index"
    return wi.Index.build(path, images, ids=list(ROWS), metadata=list(ROWS.values()))


def held(index):
    return {hit.id: hit.metadata for hit in index.search(noise(0), 100)}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "abcd"),
        ({"colour": "red"}, "ac"),
        ({"colour": "red", "price": {"lt": 30}}, "a"),
        ({"colour": {"ne": "red"}}, "bd"),
        ({"colour": None}, "d"),
        ({"colour": {"ne": None}}, "abc"),
        ({"colour": {"in": ["blue", None]}}, "bd"),
        ({"colour": {"in": []}}, ""),
        ({"colour": {"gt": "c"}}, "ac"),
        ({"colour": "red' OR '1'='1"}, ""),
        ({"price": {"ge": np.int64(10), "le": 29.5}}, "ab"),
        ({"price": None}, "d"),
        ({"new": False}, "b"),
        ({"later": "anything"}, ""),
        ({"tags": "y"}, "ac"),
        ({"tags": {"in": ["x", "z"]}}, "a"),
        ({"seen": {"gt": "2020-01-01"}}, "c"),
        ({"big": 2**62}, "b"),
        ({"big": {"gt": 2.0**62}}, "a"),
        ({"big": {"lt": 10**30}}, "ab"),
        ({"big": {"in": [0.5, 10**30]}}, ""),
        ({"$id": {"in": ["d", "a", "a", "zz"]}}, "ad"),
        ({"$id": {"ne": "a"}, "$source": {"lt": "d"}}, "bc"),
        ({"$width": {"gt": 31.5}, "$periodicity": {"le": 1}}, "abcd"),
    ],
)
def test_where_selects_alike_in_count_scan_and_search(shop, where, expected):
    assert shop.count(where) == len(expected)
    assert ids_of(shop, where) == sorted(shop.search(noise(9), where=where).ids) == list(expected)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"color": "red"}, "unknown column 'color'"),
        ({"$gamma": 1}, "unknown column"),
        ({"colour": 1}, "column of text"),
        ({"colour": "\ud800"}, "column of text"),
        ({"price": "10"}, "column of number"),
        ({"price": True}, "column of number"),
        ({"price": float("nan")}, "column of number"),
        ({"new": 1}, "column of boolean"),
        ({"seen": "yesterday"}, "column of date"),
        ({"price": {"less": 3}}, "operator"),
        ({"price": {}}, "no condition"),
        ({"price": {"lt": None}}, "None"),
        ({"colour": {"in": "red"}}, "takes a list"),
        ({"colour": ["red"]}, "takes a list"),
        ({"later": {"in": [[]]}}, "column of empty"),
        ("price < 3", "must map"),
    ],
)
def test_a_bad_where_is_an_error(shop, where, cause):
    with pytest.raises(errors.InvalidInputError, match=cause):
        shop.search(noise(0), where=where)


def test_every_form_of_metadata_gives_the_same_rows(tmp_path):
    for seed, name in enumerate(["a.png", "sub/é.png"]):
        save(tmp_path / "in" / name, noise(seed))
    rows = [{"sku": "007", "price": 1.5}, {"sku": "010", "price": 20.0}]
    keyed = pa.Table.from_pylist(rows[::-1]).append_column("File", [["sub\\e\u0301.png", "a.png"]])
    pq.write_table(keyed, tmp_path / "m.parquet")
    csv = "Stock list\r\n\r\nfilename;sku;price\r\né.png;010;20\r\na.png;007;1,5\r\nz.png;1;1\r\n"
    (tmp_path / "m.csv").write_text(csv, encoding="utf-8-sig", newline="")
    expected = {"a.png": rows[0], "sub/é.png": rows[1]}
    tables = [pa.Table.from_pylist(rows), keyed, keyed.to_pandas(), pd.DataFrame(rows, [5, 3])]
    forms = [rows, expected, *tables, tmp_path / "m.parquet", tmp_path / "m.csv"]
    for number, metadata in enumerate(forms):
        index = wi.Index.build(tmp_path / f"{number}.wold", tmp_path / "in", metadata=metadata)
        assert held(index) == expected, number
    assert index.report.unmatched == ["z.png"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,n\nx.png,1\n", "fits both"),
        ("file,n\na/x.png,1\na/x.png,2\n", "different values"),
        ("file,n\nother.png,1\n", "no row of the metadata"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_before_any_work(tmp_path, table, cause, described):
    for seed, name in enumerate("ab"):
        save(tmp_path / "in" / name / "x.png", noise(seed))
    (tmp_path / "m.csv").write_text(table)
    with pytest.raises(errors.InvalidInputError, match=cause):
        wi.Index.build(tmp_path / "index", tmp_path / "in", metadata=tmp_path / "m.csv")
    assert not described


def test_a_replaced_source_keeps_its_metadata_unless_given_new(path):
    index = wi.Index.build(path, noise(0, 32, 64), ids="s", tile=32, metadata={"n": 1, "t": "a"})
    index.update_metadata("s#32,0", {"t": "own"})
    index.add(noise(1, 32, 96), ids="s")
    assert [held(index)[f"s#{x},0"]["t"] for x in (0, 32, 64)] == ["a", "own", "a"]
    index.add(noise(2), ids="s", metadata={"n": 2})
    assert held(index) == {"s#0,0": {"n": 2}}


def test_new_metadata_reaches_unchanged_files_without_describing_them(tmp_path, path, described):
    folder = save(tmp_path / "in" / "a.png", noise(0)).parent
    index = wi.Index.build(path, folder)
    for _ in range(2):
        index.add(folder, metadata={"a.png": {"n": 1}})
        assert held(index) == {"a.png": {"n": 1}} and index.info()["generation"] == 2
    assert described == ["a.png"]


def test_update_merges_and_none_clears(tmp_path, path):
    images, rows = [noise(0), noise(1)], [{"n": 1, "t": "x"}, {"n": 2, "t": "y"}]
    index = wi.Index.build(path, images, ids=["a", "b"], metadata=rows)
    before = index.search(noise(5)).distances
    assert index.update_metadata(["a", "b"], [{"n": 1.5}, {"t": None, "u": True}]) == 2
    assert held(index) == {"a": {"n": 1.5, "t": "x"}, "b": {"n": 2, "u": True}}
    (tmp_path / "m.csv").write_text("id,t\nb,123\n")
    assert index.update_metadata(None, tmp_path / "m.csv") == 1
    assert held(wi.Index.open(path))["b"] == {"n": 2, "u": True, "t": "123"}
    np.testing.assert_array_equal(index.search(noise(5)).distances, before)
    with pytest.raises(errors.UnknownIdError):
        index.update_metadata(["a", "zz"], {"n": 0})


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"n": "text"}, "one kind of value"),
        ({"n": 0.5}, "without loss"),
        ({"n": 2**70}, "cannot be stored"),
        ({"$x": 1}, "built in"),
        ({"m": {"deep": 1}, "k": 1}, "must be booleans"),
        ({"m": b"bytes"}, "must be booleans"),
        ({"m": [1, True]}, "one kind of value"),
        ([{1: 2}], "text keys"),
        (7, "must be dicts"),
    ],
)
def test_metadata_that_cannot_be_kept_exactly_is_refused(path, metadata, cause):
    index = wi.Index.from_vectors(path, gammas(200), metadata={"n": 2**60 + 1})
    files = sorted(path.iterdir())
    with pytest.raises(errors.InvalidInputError, match=cause):
        index.add(gammas(1), metadata=metadata)
    assert sorted(path.iterdir()) == files and index.count({"n": 2**60 + 1}) == 200


def test_delete_needs_one_clear_target(path):
    index = wi.Index.from_vectors(path, gammas(12), metadata=[{"n": n} for n in range(12)])
    for arguments in ({}, {"where": {}}, {"ids": "1", "where": {"n": 1}}):
        with pytest.raises(errors.InvalidInputError):
            index.delete(**arguments)
    assert index.delete("10") == 1 and "1" in index and "0" in index
    assert index.delete(["10", "2", "2"]) == 1
    assert index.delete(where={"n": {"ge": 5}}) == 6 and ids_of(index) == ["0", "1", "3", "4"]
    assert index.scan(limit=2, offset=1)["id"].to_pylist() == ["1", "3"]
    assert index.get(["4", "0", "4"])["n"].to_pylist() == [4, 0, 4]


def test_export_is_read_by_duckdb_and_pandas(tmp_path, path):
    images = [noise(seed) for seed in range(80)]
    index = wi.Index.build(path, images, metadata=[{"X": n} for n in range(80)])
    index.add(noise(80), metadata={"late": "=1+1"})
    index.delete("3")
    index.export(out := tmp_path / "out.parquet")
    frame = pd.read_parquet(out).set_index("id")
    assert sorted(frame.index) == ids_of(index) and frame.loc["80", "late"] == "=1+1"
    np.testing.assert_array_equal(frame.loc["7", "gamma"], wi.describe(images[7]).gamma[0])
    query = 'select count(*), sum(X), max("$x"), max(len(peaks)) from read_parquet(?)'
    assert duckdb.execute(query, [str(out)]).fetchone() == (80, sum(range(80)) - 3, 0, 10)
    with pytest.raises(errors.InvalidInputError, match="outside"):
        index.export(path / "manifest.json")
