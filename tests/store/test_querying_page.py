"""Runs every snippet of docs/querying.md."""

import re
from pathlib import Path

import pytest

from stylo_spark.store.manifest import read_manifest
from stylo_spark.store.sql import select
from tests.store.commits import begin, commit, rows

PAGE = (Path(__file__).parents[2] / "docs" / "querying.md").read_text()
LETTER = "questioned/letter.txt"
TABLES = {
    "documents": {"doc_id": [LETTER, "a"], "author": [None, "A"], "words": [10, 20]},
    "verdicts": {"doc_id": [LETTER, "a"], "known_author": [None, "A"], "best_author": ["A", "B"]},
    "changes": {"doc_id": ["a"]},
    "neighbours": {"method": ["kld-words"], "doc_id": [LETTER]},
    "candidates": {"method": ["x", "y"], "doc_id": ["a", "a"], "rank": [1, 1], "author": ["A", "B"]},
    "evidence": {"doc_id": [LETTER]},
    "markers": {"doc_id": ["a"], "family": ["words"], "marker": ["upon"], "count": [1]},
    "shares": {"method": ["chain"]},
    "metrics": {"task": ["t"]},
    "rejects": {"source": ["s"]},
}
JOINED = [("a", 20, "B"), (LETTER, 10, "A")]


def fill(out):
    commit(out, "earlier")
    with begin(out) as run:
        for name, columns in TABLES.items():
            run.tables.write(name, 0, rows(name, **columns))
        run.commit(tables=TABLES, texts=2, texts_counted=2)
    return out


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return fill(str(tmp_path_factory.mktemp("out")))


def snippet(heading, **names):
    exec(re.search(rf"### {heading}\n.*?```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    return names["result"]


@pytest.mark.parametrize("sql", re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL), ids=lambda sql: sql[7:40])
def test_useful_queries_find_rows(out, sql):
    with select(out, sql) as found:
        assert found.read_all().num_rows


def test_python(out):
    assert sorted(snippet("Python", out=out).itertuples(index=False, name=None)) == JOINED


def test_an_earlier_run(tmp_path):
    run_id = read_manifest(out := fill(str(tmp_path))).run_id
    commit(out, "retry")
    assert list(snippet("An earlier run", out=out, run_id=run_id)["doc_id"]) == ["a"]


def test_several_tables_of_one_commit(place):
    found = snippet("Several tables of one commit", out=fill(place))
    assert sorted(found.itertuples(index=False, name=None)) == JOINED


def test_spark_reads_the_manifests_folders_without_delta(out, spark):
    folders = read_manifest(out).tables
    verdicts, documents = (spark.read.parquet(f"{out}/{folders[name]}") for name in ("verdicts", "documents"))
    joined = verdicts.join(documents, "doc_id").select("doc_id", "words", "best_author")
    assert sorted(map(tuple, joined.collect())) == JOINED
