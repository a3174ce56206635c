import json
import shlex

import numpy as np
import pyarrow as pa
import pytest

import wold_index as wi
from tests.support import gammas, textures
from wold_index.backends.contract import texture_like
from wold_index.backends.registry import backend_names, check_options
from wold_index.errors import InvalidInputError
from wold_index.study.tradeoff import recommended_command, tradeoff_study, tradeoff_table


def test_every_backend_is_measured_and_wider_searches_recall_more():
    table = tradeoff_table(np.sqrt(-np.log(texture_like(4000)[0])) * 10, k=10)
    rows = table.to_pylist()
    assert {row["backend"] for row in rows} == set(backend_names())
    for row in rows:
        check_options(row["backend"], json.loads(row["options"]))
        assert row["recall"] == 1 or not row["exact"]
        assert row["bytes"] > 3800 * 128
        assert row["queries_per_second"] > 0 and row["build_seconds"] > 0
    swept = [r["recall"] for r in rows if r["backend"] == "faiss-ivf" and r["options"] != "{}"]
    assert swept == sorted(swept) and swept[0] < 0.9 and swept[-1] == 1
    assert recommended_command(table).startswith("wold-index reindex INDEX --backend ")


def test_a_few_identical_vectors_are_all_found():
    table = tradeoff_table(np.ones((5, 32)), backends="faiss-hnsw")
    assert set(table["recall"].to_pylist()) == {1}


def study(*rows):
    names = ("backend", "options", "exact", "recall", "queries_per_second")
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows])


@pytest.mark.parametrize(
    ("va_speed", "recall", "speed", "winner"),
    [
        (1000, 0.995, 3000, "faiss-ivf"),
        (1000, 0.98, 3000, "va"),
        (1000, 0.995, 1200, "va"),
        (50_000, 0.995, 200_000, "va"),
    ],
)
def test_exactness_is_given_up_only_for_a_clear_gain(va_speed, recall, speed, winner):
    table = study(("faiss-ivf", "{}", False, recall, speed), ("va", "{}", True, 1.0, va_speed))
    assert shlex.split(recommended_command(table))[4] == winner


def test_the_command_survives_a_shell():
    table = study(("faiss-ivf", '{"nprobe": 8}', False, 1.0, 10))
    words = shlex.split(recommended_command(table, "-it's $HOME; here"))
    assert words[2] == "./-it's $HOME; here"
    assert words[3:] == ["--backend", "faiss-ivf", "--backend-options", '{"nprobe": 8}']


def test_no_command_is_given_when_nothing_recalls_enough():
    with pytest.raises(InvalidInputError, match=r"recall of 0\.99"):
        recommended_command(study(("faiss-ivf", "{}", False, 0.5, 10)))


def test_final_quality_is_that_of_real_searches(tmp_path):
    index = wi.Index.build(
        tmp_path / "my index", list(textures(6).values()), tile=32, preset="photo"
    )
    result = tradeoff_study(index, k=5, backends="va")
    rows = {row["candidates"]: row for row in result.tables["candidates"].to_pylist()}
    assert list(rows) == [16, 32, 64, 128, 256, 383] and rows[383]["agreement"] == 1
    agreement, precision = [], []
    for item in index.scan().to_pylist():
        few, best = (index.search_by_id(item["id"], 5, candidates=count) for count in (16, "all"))
        agreement.append(len(set(few.ids) & set(best.ids)) / 5)
        precision += [hit.source == item["source"] for hit in few]
    assert rows[16]["agreement"] == pytest.approx(np.mean(agreement), abs=0.005)
    assert rows[16]["agreement"] < 0.95
    assert rows[16]["precision"] == pytest.approx(np.mean(precision))
    assert shlex.split(result.command)[2] == str(index.path)


def test_vectors_have_backends_and_no_final_quality():
    result = tradeoff_study(gammas(300), backends=["va", "faiss-flat"], queries=gammas(5, seed=1))
    assert list(result.tables) == ["backends"]
    assert result.table["recall"].to_pylist() == [1, 1]
