"""Pools, and the columns that are kept."""

import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tests.corpus.test_rows import jsonl, parquet, table

ROWS = [
    {"text": "One.", " The Class": 7.0, "Sent On": "1850-03-01", "account": "private"},
    {"text": "Two.", " The Class": None, "Sent On": None, "account": "private"},
]


def workbook(rows):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for cells in (rows[0].keys(), *(row.values() for row in rows)):
        book.active.append(list(cells))
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "make"), [("a.parquet", parquet), ("a.jsonl", jsonl), ("a.csv", table), ("a.xlsx", workbook)]
)
def test_every_format_gives_pools_and_keeps_only_what_is_named(write, read, name, make):
    corpus = write({name: make(ROWS)})
    first, second = read(corpus, pool_column="the_class", keep_columns=["sent_on", "absent"])[0]
    assert (float(first.pool), json.loads(first.kept)) == (7, {"sent_on": "1850-03-01"})
    assert (second.pool, second.kept) == (None, None)
    assert first.columns == ("text", "The Class", "Sent On", "account")
    assert {(text.pool, text.kept) for text in read(corpus)[0]} == {(None, None)}


def test_partitions_may_be_pools_or_kept(tmp_path, read):
    rows = pa.table({"text": ["One."], "Pool": ["7 B"], "day": [date(1850, 3, 1)]})
    write_deltalake(tmp_path, rows, partition_by=["Pool", "day"])
    (text,), _ = read(tmp_path, keep_columns=["day"])
    assert (text.pool, json.loads(text.kept)) == ("7 B", {"day": "1850-03-01"})


def test_a_pool_is_one_value_or_none(write, read):
    texts, (reject,) = read(write({"a.jsonl": jsonl({"text": "A.", "pool": p} for p in ("NA", " ", [1, 2]))}))
    assert [text.pool for text in texts] == [None, None] and "the pool holds several" in reject.detail


def test_values_of_any_type_are_kept(write, read):
    cases = {
        "moment": ([datetime(1850, 3, 1, 9, 30, tzinfo=UTC)], "1850-03-01T09:30:00+00:00"),
        "nanoseconds": (pa.array([1], pa.timestamp("ns")), "1970-01-01T00:00:00.000000001"),
        "far": (pa.array([3_000_000], pa.date32()), "10183-09-21"),
        "hour": ([time(9, 30)], "09:30:00"),
        "zero": ([0], 0),
        "no": ([False], False),
        "price": ([Decimal("12345678901234567.10")], "12345678901234567.10"),
        "name": (["Zoë".encode()], "Zoë"),
        "hash": ([b"\xff\x00"], "ff00"),
        "nested": ([{"on": [date(1850, 3, 1)], "n": float("nan")}], {"on": ["1850-03-01"], "n": None}),
        "map": (pa.array([[(1, float("inf"))]], pa.map_(pa.int8(), pa.float64())), {"1": "inf"}),
    }
    rows = pa.table({"text": ["One."]} | {name: values for name, (values, _) in cases.items()})
    pq.write_table(rows, buffer := io.BytesIO())
    (text,), _ = read(write({"a.parquet": buffer.getvalue()}), keep_columns=list(cases))
    assert json.loads(text.kept) == {name: kept for name, (_, kept) in cases.items()}


def test_sparks_timestamps_may_be_centuries_old(write, read):
    old = parquet([{"text": "One.", "on": datetime(1603, 3, 24)}], use_deprecated_int96_timestamps=True)
    (text,), _ = read(write({"a.parquet": old}), keep_columns=["on"])
    assert text.kept == '{"on": "1603-03-24T00:00:00"}'


def test_half_an_emoji_is_not_stored(one):
    assert one("a.jsonl", r'{"text": "One.", "by": "A\ud83d"}', keep_columns=["by"]).kept == '{"by": "A?"}'
