import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stylo_spark.store.parquet import TableWriter
from stylo_spark.store.tables import SCHEMAS


def encoded(indices, values, kind=None):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int16()), pa.array(values, kind))


@pytest.mark.parametrize(
    "column",
    [
        ["b", None, "a"],
        np.array(["b", "a", "b"]),
        np.array(["b", None, "b"], object),
        pa.array(["b", "a", ""], pa.large_string()),
        pa.nulls(3),
        encoded([1, None, 0], ["a", "b", "unused"]),
        encoded([2, 1, 0], ["a", "b", "a"]),
        encoded([1, 0, 1], ["a", None]),
        encoded([1, 0, 1], ["a", "b"], pa.large_string()),
        encoded([None, None, None], [], pa.string()),
        pa.chunked_array([encoded([0], ["a"]), encoded([1, 0], ["b", "c"])]),
    ],
)
def test_strings_read_back_plain(tmp_path, column):
    writer = pickle.loads(pickle.dumps(TableWriter(str(tmp_path), "run")))
    rows = {"count": np.arange(3, dtype=np.uint8), "extra": [1, 2, 3]}
    writer.write("markers", 3, rows | dict.fromkeys(["marker", "family", "doc_id"], column))
    table = pq.read_table(tmp_path / "tables/markers/run/part-00003.parquet")
    expected = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    assert table.schema == SCHEMAS["markers"]
    assert (table["marker"].to_pylist(), table["count"].to_pylist()) == (expected, [0, 1, 2])


def test_dictionaries_are_not_expanded(tmp_path):
    count, text = 100_000, "x" * 10_000
    column = pa.chunked_array([encoded(np.zeros(count // 2), [text + end]) for end in "ab"])
    rows = dict.fromkeys(["marker", "family", "doc_id"], column) | {"count": np.arange(count)}
    before = pa.default_memory_pool().max_memory()
    TableWriter(str(tmp_path), "run").write("markers", 0, rows)
    assert pa.default_memory_pool().max_memory() - before < count * len(text) / 10


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_schema_survives_parquet(tmp_path, name):
    TableWriter(str(tmp_path), "run").write(name, 0, {})
    assert pq.read_table(tmp_path / "tables" / name / "run").schema == SCHEMAS[name]


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(ValueError, match="lack detail"):
        TableWriter(str(tmp_path), "run").write("rejects", 0, {"source": ["a"], "reason": ["b"]})
