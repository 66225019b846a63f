import io
import os
import random
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.stub import Stubber

from stylo_spark.errors import InputError, StyloError
from stylo_spark.report.page import render
from stylo_spark.store import files, s3_client
from stylo_spark.store import s3 as objects
from stylo_spark.store.datasets import TableFiles
from stylo_spark.store.sql import connect, plain_errors
from stylo_spark.store.tables import SCHEMAS
from tests.store.commits import commit

BLOB = random.Random(0).randbytes(3_000_000)


def test_listing_and_removing_past_a_thousand_keys(s3, s3_proxy, monkeypatch):
    bucket, names = s3.bucket(), [f"{n % 7}/{n}" for n in range(1050)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: s3.client.put_object(Bucket=bucket[5:], Key=name, Body=b""), names))
    s3_proxy.rate = 0.5
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "40")
    found = list(files.walk(bucket))
    assert sorted(entry.path for entry in found) == sorted(names)
    files.remove(entry.url for entry in found)
    assert list(files.walk(bucket)) == []


def test_folder_markers_are_not_files(s3):
    bucket = s3.bucket()
    for key in ("a/", "a/b/", "a/b_$folder$", "a/b/text"):
        s3.client.put_object(Bucket=bucket[5:], Key=key, Body=b"")
    assert [entry.path for entry in files.walk(f"{bucket}/a")] == ["b/text"]


def test_double_slashes_stay_in_keys(s3):
    # SeaweedFS folds them, and S3 does not.
    now = datetime.now()
    listed = [{"Key": key, "Size": 1, "ETag": "e", "LastModified": now} for key in ("a//b", "a/c//d")]
    with Stubber(s3_client.client()) as stub:
        stub.add_response("list_objects_v2", {"Contents": listed}, {"Bucket": "bucket", "Prefix": "a/"})
        for item in listed:
            reply = {"Body": io.BytesIO(b"x"), "ETag": "e", "ContentLength": 1}
            stub.add_response("get_object", reply, {"Bucket": "bucket", "Key": item["Key"]})
        found = list(files.walk("s3://bucket/a"))
        assert [files.read(files.join("s3://bucket/a", entry.path)) for entry in found] == [b"x", b"x"]
    assert [entry.url for entry in found] == ["s3://bucket/a//b", "s3://bucket/a/c//d"]


def test_a_key_that_a_batch_failed_to_delete_is_retried_or_reported(s3, s3_proxy):
    url = files.join(s3.bucket(), "a")
    files.write(url, b"x")
    faults = iter(["key_error", None, "key_error", "key_denied"])
    s3_proxy.script = lambda method, *_: next(faults, "key_error") if method == "POST" else None
    files.remove([url])
    assert files.stat(url) is None
    with pytest.raises(PermissionError):
        files.remove([url])
    with pytest.raises(StyloError, match="InternalError"):
        files.remove([url])


def test_small_reads_and_writes_are_one_request(s3, s3_proxy):
    url = files.join(s3.bucket(), "a")
    files.write(url, b"x")
    assert files.read(url) == b"x"
    assert s3_proxy.requests == {("PUT", url[4:]): 1, ("GET", url[4:]): 1}


def test_many_requests_each_get_every_attempt(s3, s3_proxy):
    bucket = s3.bucket()
    s3_proxy.script = lambda *request: "error" if s3_proxy.requests[request[:2]] < 10 else None
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: files.write(f"{bucket}/{n}", b"x"), range(16)))
    assert s3_proxy.injected["error"] == 16 * 9


def test_faults_lose_and_duplicate_nothing(s3, s3_proxy):
    bucket = s3.bucket()
    s3_proxy.rate = 0.25
    written = {str(n): BLOB[n : n + 20_000 * n] for n in range(30)}
    for name, data in written.items():
        files.write(files.join(bucket, name), data)
    assert {entry.path: files.read(entry.url) for entry in files.walk(bucket)} == written
    for name, data in written.items():
        with files.open_file(files.join(bucket, name)) as file:
            assert file.read(7) + file.read() == data
    assert set(s3_proxy.injected) == set(s3_proxy.faults)


def test_an_object_replaced_during_a_cut_read_is_read_anew_unless_pinned(s3, s3_proxy):
    bucket = s3.bucket()
    url = f"{bucket}/blob"

    def script(method, path, headers):
        if method == "GET" and s3_proxy.requests[method, path] % 2:
            return "cut"
        if method == "GET":
            s3.client.put_object(Bucket=bucket[5:], Key="blob", Body=BLOB[::-1])

    s3_proxy.script = script
    files.write(url, BLOB)
    assert files.read(url) == BLOB[::-1]
    files.write(url, BLOB)
    with pytest.raises(files.Changed):
        files.read(url, files.stat(url).version)


@pytest.mark.parametrize(
    "change", [lambda url: files.write(url, BLOB[::-1]), lambda url: files.remove([url])]
)
def test_a_ranged_reader_never_mixes_versions(s3, change):
    url = files.join(s3.bucket(), "blob")
    files.write(url, BLOB)
    with files.open_file(url) as file:
        file.seek(-10, os.SEEK_END)
        assert (file.read(100), file.read(1)) == (BLOB[-10:], b"")
        change(url)
        file.seek(len(BLOB) // 2)
        with pytest.raises(StyloError, match="meanwhile"):
            file.read(10)


@pytest.mark.parametrize("size", [1000, len(BLOB)])
def test_a_reader_outlasts_a_second_attempt_that_writes_the_same_bytes(s3, monkeypatch, size):
    """SSE-KMS gives equal bytes another ETag. So does an upload in parts, which this server can show."""
    files.write(url := files.join(s3.bucket(), "blob"), content := BLOB[:size])
    before, tables = files.stat(url).version, TableFiles()
    with tables.adding("markers", [url], SCHEMAS["markers"]) as paths:
        (path,) = paths
    assert tables.info(path)["size"] == size
    with files.open_file(url) as file:
        monkeypatch.setattr(objects, "PART_BYTES", 100)
        files.write(url, content)
        assert files.stat(url).version != before
        assert file.read() == tables.open(path).read() == content


def test_parquet_is_read_by_ranges_and_failures_reach_the_caller(s3, s3_proxy):
    url, sink, ranges = files.join(s3.bucket(), "t.parquet"), pa.BufferOutputStream(), []
    pq.write_table(pa.table({"small": [1], "large": [BLOB]}), sink)
    files.write(url, sink.getvalue())
    s3_proxy.script = lambda method, _, headers: ranges.append(headers["Range"]) if method == "GET" else None
    with files.open_file(url) as file:
        parquet = pq.ParquetFile(file)
        assert parquet.read(["small"]).to_pydict() == {"small": [1]}
        spans = [[int(end) for end in asked.removeprefix("bytes=").split("-")] for asked in ranges]
        assert sum(last - first for first, last in spans) < len(BLOB) / 4
        s3_proxy.script = lambda *_: "throttle"
        with pytest.raises(StyloError, match="SlowDown"):
            parquet.read(["large"])


def test_a_large_object_goes_up_in_parts_though_every_first_reply_is_lost(s3, s3_proxy, monkeypatch):
    monkeypatch.setattr(objects, "PART_BYTES", 5 << 20)
    url = files.join(s3.bucket(), "large")
    s3_proxy.script = lambda method, path, _: "lose_reply" if s3_proxy.requests[method, path] == 1 else None
    files.write(url, BLOB * 4)
    assert sum("partNumber" in path for _, path in s3_proxy.requests) == 3
    assert files.read(url) == BLOB * 4


def test_a_failed_upload_leaves_no_parts(s3, s3_proxy, monkeypatch):
    monkeypatch.setattr(objects, "PART_BYTES", 5 << 20)
    bucket = s3.bucket()
    s3_proxy.script = lambda _, path, __: "deny" if "partNumber=2" in path else None
    with pytest.raises(PermissionError):
        files.write(f"{bucket}/large", BLOB * 2)
    assert files.stat(f"{bucket}/large") is None
    assert not s3.client.list_multipart_uploads(Bucket=bucket[5:]).get("Uploads")


@pytest.mark.parametrize("fault", ["throttle", "error", "drop", "lose_reply", "cut"])
@pytest.mark.parametrize(("setting", "requests"), [("", 10), ("3", 3)])
def test_a_failure_that_may_pass_fails_the_run(s3, s3_proxy, monkeypatch, fault, setting, requests):
    if setting:
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", setting)
    url = files.join(s3.bucket(), "a")
    files.write(url, b"x")
    s3_proxy.script = lambda *_: fault
    with pytest.raises(StyloError, match=f"cannot read {url}") as raised:
        files.read(url)
    assert (raised.value.exit_status, s3_proxy.injected[fault]) == (1, requests)


def test_an_expired_token_fails_the_run(s3, s3_proxy):
    s3_proxy.script = lambda *_: "expired"
    with pytest.raises(StyloError, match="ExpiredToken") as raised:
        files.read(files.join(s3.bucket(), "a"))
    assert raised.value.exit_status == 1


def test_a_server_without_conditional_puts_is_named(s3, s3_proxy):
    s3_proxy.script = lambda *_: "unsupported"
    with pytest.raises(StyloError, match="lacks the conditional PUT"):
        files.swap(files.join(s3.bucket(), "a"), b"x", None)


def test_a_forbidden_object_is_not_retried(s3, s3_proxy):
    s3_proxy.script = lambda *_: "deny"
    with pytest.raises(PermissionError):
        files.read(files.join(s3.bucket(), "a"))
    assert s3_proxy.injected["deny"] == 1


def test_a_missing_bucket_is_named(s3):
    with pytest.raises(InputError, match="no such bucket"):
        list(files.walk("s3://no-such-bucket/corpus"))


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_are_an_input_error_that_does_not_quote_them(s3, monkeypatch, variable):
    url = files.join(s3.bucket(), "a")
    monkeypatch.setenv(variable, "hush")
    with pytest.raises(InputError, match="credentials") as raised:
        files.read(url)
    assert "hush" not in "".join(traceback.format_exception(raised.value))


def test_a_failed_scan_for_a_report_is_one_line(s3, s3_proxy):
    commit(out := s3.bucket(), "a")
    s3_proxy.script = lambda _, path, __: "throttle" if "/documents/" in path else None
    with (
        pytest.raises(StyloError, match=r"^cannot read s3://\S+: S3 answered (SlowDown|503)$"),
        connect(out) as connection,
        plain_errors(),
    ):
        render(connection)


def test_a_failed_scan_does_not_quote_credentials(s3, monkeypatch):
    commit(out := s3.bucket(), "a")
    with connect(out) as connection:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "hush\n")
        with pytest.raises(duckdb.Error, match="cannot read") as raised:
            connection.sql("FROM markers").fetchall()
    assert "hush" not in str(raised.value)


def test_each_process_has_one_client_of_its_own(s3):
    url, inherited = files.join(s3.bucket(), "a"), s3_client.client()
    files.write(url, b"x")
    assert s3_client.client() is inherited
    if not (child := os.fork()):
        try:
            os._exit(0 if s3_client.client() is not inherited and files.read(url) == b"x" else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
