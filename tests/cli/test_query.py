import csv
import io
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stylo_spark.cli import main
from stylo_spark.cli.options import Format
from stylo_spark.cli.output import print_rows
from stylo_spark.progress import logging_to_stderr
from stylo_spark.store import blocks, files
from stylo_spark.store.datasets import TableFiles
from stylo_spark.store.tables import SCHEMAS
from tests.s3_proxy import skip_pauses
from tests.store.commits import begin, commit


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("out"))
    commit(folder, "a")
    return folder


@pytest.fixture
def query(capsys, monkeypatch):
    skip_pauses(monkeypatch)

    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(["query", *arguments])
        printed, said = capsys.readouterr()
        assert ended.value.code == status, said
        return said if status else printed

    return call


def parse(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_formats_and_earlier_runs(place, query):
    first = commit(place, "first")
    commit(place, "second")
    sql = "SELECT doc_id, count, marker FROM markers WHERE count = 1;"
    assert query(place, sql) == "doc_id  count  marker\n------  -----  ------\nsecond      1  NULL\n"
    assert query(place, sql, "--format", "csv") == "doc_id,count,marker\nsecond,1,\n"
    assert json.loads(query(place, sql, "--format", "json", "--run", first.run_id)) == [
        {"doc_id": "first", "count": 1, "marker": None}
    ]
    assert {row[0] for row in parse(query(place, "SHOW TABLES", "--format", "csv"))[1:]} == set(SCHEMAS)
    assert len(parse(query(place, "FROM runs", "--format", "csv"))) == 3


@pytest.mark.parametrize(
    ("sql", "in_csv", "in_json"),
    [
        ("TIMESTAMPTZ '2020-01-02 03:04:05+02'", *["2020-01-02T01:04:05+00:00"] * 2),
        ("TIMESTAMP_NS '2020-01-02 03:04:05.123456789'", *["2020-01-02 03:04:05.123456789"] * 2),
        ("'infinity'::DATE", "infinity", "infinity"),
        ("INTERVAL 90 SECOND", "00:01:30", "00:01:30"),
        ("'NaN'::DOUBLE", "NaN", None),
        ("'-inf'::DOUBLE", "-Infinity", None),
        ("1 / 3", "0.3333333333333333", Decimal("0.3333333333333333")),
        ("0.1::FLOAT", "0.1", Decimal("0.1")),
        ("12345678901234567890.125", "12345678901234567890.125", Decimal("12345678901234567890.125")),
        ("0.00000001", "0.00000001", Decimal("0.00000001")),
        ("(SELECT sum(count) FROM markers)", "1", 1),
        ("[1.5, NULL]", "[1.5, null]", [Decimal("1.5"), None]),
        ("{'a': ['é']}", '{"a": ["é"]}', {"a": ["é"]}),
        ("true", "true", True),
        ("['NaN'::DOUBLE]", "[null]", [None]),
        ("MAP {'a': 'b'::BLOB}", '[["a", "62"]]', [["a", "62"]]),
        ("NULL", "", None),
        ("'ab'::BLOB", "6162", "6162"),
    ],
)
def test_values(out, query, sql, in_csv, in_json):
    assert parse(query(out, f"SELECT {sql} AS v", "--format", "csv")) == [["v"], [in_csv]]
    assert json.loads(query(out, f"SELECT {sql} AS v", "--format", "json"), parse_float=Decimal) == [
        {"v": in_json}
    ]


def test_no_rows_repeated_names_and_empty_strings(out, query):
    assert query(out, "FROM background", "--format", "csv") == "family,marker,probability\n"
    assert query(out, "FROM background", "--format", "json") == "[]\n"
    assert (
        query(out, "SELECT '' a, NULL a, DATE '2020-01-02' a", "--format", "csv") == 'a,a,a\n"",,2020-01-02\n'
    )
    assert json.loads(query(out, "SELECT 1 a, 2 a, 3 a_1", "--format", "json")) == [
        {"a": 1, "a_2": 2, "a_1": 3}
    ]


def test_several_statements_and_copy(out, query, tmp_path):
    assert (
        query(out, "CREATE VIEW v AS FROM markers; SELECT count(*) n FROM v", "--format", "csv") == "n\n2\n"
    )
    query(out, f"COPY (SELECT doc_id FROM documents) TO '{tmp_path}/a.csv'")
    assert (tmp_path / "a.csv").read_text() == "doc_id\na\n"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELEC 1", "syntax error"),
        ("FROM marker", 'Did you mean "markers"'),
        ("SELECT docid FROM documents", "doc_id"),
        ("SELECT doc_id::INT FROM documents", "Conversion Error"),
        ("SELECT if(range < 900000, 1, error('late')) FROM range(1000000) WHERE range % 20 = 0", "late"),
        (" ; ", "empty"),
    ],
)
def test_sql_errors_are_one_line(out, query, sql, message):
    said = query(out, sql, "--format", "csv", status=2)
    assert message in said
    assert said.count("\n") == 1


def test_a_missing_out_or_run(out, place, query):
    assert "holds no results" in query(place, "FROM runs", status=2)
    assert not Path(place).exists()
    assert "has no run '../x'" in query(out, "FROM runs", "--run", "../x", status=2)


def test_a_lost_file_fails_only_queries_that_need_it(place, query):
    files.remove(commit(place, "a").parts["markers"][:1])
    assert query(place, "SELECT doc_id FROM documents", "--format", "csv") == "doc_id\na\n"
    said = query(place, "FROM markers", status=1)
    assert "part-00000.parquet" in said
    assert said.count("\n") == 1


@pytest.mark.parametrize("part", ["part-00000.parquet", "part-00001.parquet"])
@pytest.mark.parametrize(
    ("fault", "cause"), [("throttle", "SlowDown"), ("cut", "kept failing"), ("deny", "AccessDenied")]
)
def test_s3_failing_during_a_query_is_not_the_users_mistake(s3, s3_proxy, query, fault, cause, part):
    bucket = s3.bucket()
    commit(bucket, "a")
    s3_proxy.requests.clear()
    blocks._blocks.clear()  # A query has a process of its own.
    s3_proxy.script = lambda method, path, _: fault if method == "GET" and part in path else None
    said = query(bucket, "FROM markers", status=1)
    assert (part in said, cause in said, said.count("\n"), "Traceback" in said) == (True, True, 1, False)
    assert {path.split("/")[-3] for _, path in s3_proxy.requests if path.endswith(".parquet")} == {"markers"}


@pytest.fixture(scope="module")
def large(s3):
    """An OUT on S3 whose `markers` has 3 parts of 4 row groups, each with 1 MB of `marker`."""
    out = s3.bucket()
    with begin(out) as run:
        for part in range(3):
            numbers = range(4000 * part, 4000 * (part + 1))
            marker = [random.Random(number).randbytes(500).hex() for number in numbers]
            columns = {"doc_id": ["a"] * 4000, "family": ["b"] * 4000, "marker": marker, "count": numbers}
            sink = pa.BufferOutputStream()
            pq.write_table(pa.table(columns, SCHEMAS["markers"]), sink, 1000, data_page_size=20_000)
            files.write(f"{run.tables.folder_of('markers')}/part-{part:05d}.parquet", sink.getvalue())
        run.commit(tables=["markers"], texts=1, texts_counted=1)
    return out


@pytest.mark.parametrize(
    ("sql", "answer", "most_mb", "most_gets"),
    [
        ("SELECT sum(count) n FROM markers", sum(range(12_000)), 1, 20),
        ("SELECT length(marker) n FROM markers WHERE count = 5500", 1000, 2, 12),
        ("SELECT sum(length(marker)) n FROM markers", 12_000_000, 13, 20),
    ],
)
def test_only_the_columns_and_row_groups_needed_are_fetched(
    large, s3_proxy, query, sql, answer, most_mb, most_gets
):
    ranges = []
    s3_proxy.script = lambda method, path, headers: (
        ranges.append(headers["Range"]) if method == "GET" and path.endswith(".parquet") else None
    )
    assert query(large, sql, "--format", "csv") == f"n\n{answer}\n"
    spans = [[int(end) for end in asked.removeprefix("bytes=").split("-")] for asked in ranges]
    assert sum(last - first for first, last in spans) < most_mb * 1e6
    assert len(spans) <= most_gets


def test_threads_that_share_a_tables_file_keep_their_own_positions(place):
    content = random.Random(0).randbytes(1_000_000)
    files.write(url := f"{place}/part-00000.parquet", content)
    tables = TableFiles()
    with tables.adding("markers", [url], SCHEMAS["markers"]) as paths:
        (path,) = paths
    with tables.open(path) as file, ThreadPoolExecutor(1) as other:
        file.seek(10)
        other.submit(file.seek, 999_998).result()
        assert (file.read(5), other.submit(file.read, 5).result()) == (content[10:15], content[-2:])


def test_a_query_outlasts_every_fault(large, s3_proxy, query):
    sql = "SELECT count, md5(marker) FROM markers"
    expected = query(large, sql)
    s3_proxy.rate = 0.3
    for _ in range(3):
        assert query(large, sql) == expected
    assert set(s3_proxy.injected) == set(s3_proxy.faults)


@pytest.mark.parametrize(
    "script",
    [
        "main(['query', out, 'SELECT marker FROM markers LIMIT 1'])",
        "db = connect(out); db.sql('SELECT marker FROM markers LIMIT 1').fetchall()",
        "db = connect(out); db.execute('SELECT marker FROM markers').fetchone()",
        "rows = connect(out).sql('SELECT marker FROM markers').to_arrow_reader(10); next(rows)",
    ],
)
def test_a_process_exits_cleanly_with_a_scan_unfinished(large, script):
    imports = "from stylo_spark.cli import main; from stylo_spark.store.sql import connect"
    command = [sys.executable, "-c", f"{imports}; out = {large!r}; {script}"]
    ended = subprocess.run(command, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_an_out_that_looks_like_a_pattern_is_literal(place, query):
    commit(f"{place}/a1", "other")
    commit(f"{place}/a[1]", "mine")
    assert query(f"{place}/a[1]", "SELECT doc_id FROM documents", "--format", "csv") == "doc_id\nmine\n"


def test_a_damaged_file_is_not_the_users_mistake(place, query):
    files.write((result := commit(place, "a")).parts["markers"][0], b"not Parquet at all")
    assert f"markers/{result.run_id}/part-00000.parquet" in query(place, "FROM markers", status=1)


def test_extensions_are_never_fetched(out, query):
    sql = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert query(out, sql, "--format", "csv") == "value\nfalse\nfalse\n"


def test_a_table_keeps_markup_escapes_and_long_values_as_text(capsys):
    long = "word " * 100 + "end"
    print_rows(pa.table({"[b]": ["[red]x[/red] :smile:", "\x1b[2J\x9b\n\u202e", long]}), title="[i]\x1b")
    title, header, _, *lines = capsys.readouterr().out.splitlines()
    assert (title, header) == (r"[i]\x1b", "[b]")
    assert lines == ["[red]x[/red] :smile:", r"\x1b[2J\x9b\n\u202e", long]


@pytest.mark.parametrize("columns", ["30", "20"])
def test_a_narrow_terminal_wraps_and_cuts_nothing(capsys, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_rows(pa.table({"text": ["[red]" + "q" * 80 + "\x1b[2J"], "p": [1 / 3]}))
    printed = capsys.readouterr().out
    assert (printed.count("q"), "[red]" in printed, "\x1b[2J" in printed) == (80, True, False)
    assert "0.333333" in printed
    assert "0.3333333" not in printed


ORDINARY = ["-", "--", "+", "=", "@", "- (", "- NN", "-1.5", "+3", "-1e-5", "-ing", "@handle", "'tis", "a=b"]
FORMULAS = ["=A1", "=1+1", " =f()", "\t=A1", "+A1", "-2+3", "-1-1", "@SUM(A1)", "-x|'y'!A0", "'=A1"]


def test_csv_guards_formulas_and_nothing_else(capsys):
    with logging_to_stderr():
        print_rows(pa.table({"=A1": ORDINARY + FORMULAS}), Format.csv)
    printed, said = capsys.readouterr()
    assert [cell for (cell,) in parse(printed)] == ["'=A1", *ORDINARY, *(f"'{text}" for text in FORMULAS)]
    assert "11 values" in said


def test_verbatim_csv(out, query):
    assert query(out, "SELECT '=A1' v", "--format", "csv", "--verbatim") == "v\n=A1\n"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.text() | st.text('",\r\n=a '), st.floats(allow_nan=False, allow_infinity=False)))
)
def test_csv_and_json_round_trip(capsys, rows):
    table = pa.table({"text": [row[0] for row in rows], "real": [row[1] for row in rows]})
    print_rows(table, Format.csv, verbatim=True)
    assert [(text, float(real)) for text, real in parse(capsys.readouterr().out)[1:]] == rows
    print_rows(table, Format.json)
    assert json.loads(capsys.readouterr().out) == table.to_pylist()


def test_a_result_too_large_for_memory_streams_and_a_closed_pipe_is_quiet(place):
    with begin(place) as run:
        text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int8), ["a"])
        for part in range(6):
            columns = dict.fromkeys(["doc_id", "family", "marker"], text) | {"count": np.arange(len(text))}
            run.tables.write("markers", part, columns)
        run.commit(tables=["markers"], texts=1, texts_counted=1)
    sql = "SELECT doc_id FROM markers, range(1000000)"
    command = [sys.executable, "-m", "stylo_spark", "query", place, sql, "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert [process.stdout.readline() for _ in range(2)] == [b"doc_id\n", b"a\n"]
            process.stdout.close()
            assert (process.wait(120), process.stderr.read()) == (0, b"")
        finally:
            process.kill()
