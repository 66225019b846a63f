"""Folders that are tables: their partitions, and the logs that say which of their files count."""

import json
import shutil
import ssl
import subprocess
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from stylo_spark.errors import InputError, StyloError
from stylo_spark.store import files
from tests.s3_proxy import FaultyProxy

ROWS = pa.table(
    {
        "Key": [1, 2, 3],
        "body": ["One.", "Two.", "Three."],
        "author": ["Zoë Ash", "Zoë Ash", None],
        "the work": ["A/B 100%25", "Mill", "Mill"],
    }
)
COLUMNS = {"id_column": "key", "text_column": "body", "work_column": "The_Work"}
EXPECTED = [
    ("1", "One.", "Zoë Ash", "A/B 100%25"),
    ("2", "Two.", "Zoë Ash", "Mill"),
    ("3", "Three.", None, "Mill"),
]


def seen(result):
    texts, rejects = result
    assert not rejects
    return sorted((text.doc_id, text.text, text.author, text.work) for text in texts)


def parquet(text):
    pq.write_table(pa.table({"text": [text]}), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def words(result):
    return sorted(text for _, text, _, _ in seen(result))


def write_log(url, paths, features=()):
    """A Delta log of one commit. `paths` gives each file's work."""
    fields = [{"name": name, "type": "string", "nullable": True, "metadata": {}} for name in ("text", "work")]
    about = {"id": "1", "format": {"provider": "parquet", "options": {}}, "partitionColumns": ["work"]}
    about |= {"schemaString": json.dumps({"type": "struct", "fields": fields}), "configuration": {}}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    actions = [{"protocol": protocol | dict.fromkeys(["readerFeatures", "writerFeatures"], features)}]
    actions.append({"metaData": about})
    for path, work in paths.items():
        add = {"path": path, "partitionValues": {"work": work}, "size": 1, "modificationTime": 1}
        actions.append({"add": add | {"dataChange": True}})
    files.write(f"{url}/_delta_log/{0:020}.json", "\n".join(map(json.dumps, actions)).encode())


@pytest.mark.parametrize("write_table", [pq.write_to_dataset, write_deltalake])
@pytest.mark.parametrize("by", [["the work"], ["Key"], ["body"], ["author", "the work", "Key"]])
def test_any_column_may_be_a_partition(tmp_path, read, write_table, by):
    if write_table is write_deltalake:
        write_deltalake(tmp_path, ROWS, partition_by=by)
    else:
        pq.write_to_dataset(ROWS, tmp_path, by)
    assert seen(read(tmp_path, **COLUMNS)) == EXPECTED


@pytest.mark.parametrize(("name", "row"), [("a.csv", "text\nOne.\n"), ("a.jsonl", '{"text": "One."}')])
def test_partitions_count_in_every_format_in_archives_and_for_questioned_rows(write, read, zipped, name, row):
    parts = {f"key={n}/work=Mill/{name}": row for n in (1, 2)}
    asked = write({f"key=3/work=Elm/{name}": row}, "asked")
    for corpus in (write(parts), write({"a.zip": zipped(parts)}, "zipped") / "a.zip"):
        found = [(doc_id, work) for doc_id, _, _, work in seen(read(corpus, [asked], id_column="key"))]
        assert found == [("1", "Mill"), ("2", "Mill"), ("questioned/3", "Elm")]


def test_a_partition_with_no_id_is_rejected(write, read):
    _, (reject,) = read(write({"id=__HIVE_DEFAULT_PARTITION__/a.parquet": parquet("One.")}))
    assert reject.reason == "bad-row"


def test_one_partition_of_a_delta_table_gives_its_live_rows(place, tmp_path, read):
    write_deltalake(made := tmp_path / "made", ROWS.drop_columns("author"), partition_by=["the work"])
    DeltaTable(made).create_checkpoint()
    DeltaTable(made).delete("body = 'Two.'")
    for entry in files.walk(str(made)):
        files.write(files.join(place, entry.path), files.read(entry.url))
    (partition,) = made.glob("*=Mill")
    assert seen(read(f"{place}/{partition.name}", **COLUMNS)) == EXPECTED[2:]


def test_a_delta_log_alone_says_where_the_files_are_and_what_they_hold(place, read):
    urls = [f"{place}/t/ab/0001", f"{place}/t/.hidden~", f"{place}/else where/0001", f"{place}/t/dropped"]
    for number, url in enumerate(urls):
        files.write(url, parquet(f"Text {number}."))
    absolute = urls[2].replace("s3:", "s3a:") if files.is_s3(place) else f"file:{urls[2]}"
    write_log(f"{place}/t", {"ab/0001": "Mill", ".hidden~": None, quote(absolute, ":/"): "Elm"})
    expected = [("Text 0.", None, "Mill"), ("Text 1.", None, None), ("Text 2.", None, "Elm")]
    for corpus in (f"{place}/t", place):
        assert sorted(row[1:] for row in seen(read(corpus))) == expected
    files.remove([urls[2]])
    with pytest.raises(StyloError, match=r"has lost .*else where/0001"):
        read(f"{place}/t")


def test_a_delta_table_on_s3_may_not_name_a_file_of_this_machine(s3, write, read):
    local = write({"a.parquet": parquet("Private.")}) / "a.parquet"
    write_log(table := f"{s3.bucket()}/t", {f"file://{local}": None})
    with pytest.raises(InputError, match="outside S3"):
        read(table)


def test_an_empty_delta_table_and_one_that_a_catalog_manages_are_refused(tmp_path, read):
    write_log(tmp_path / "empty", {})
    with pytest.raises(InputError, match="holds no files"):
        read(tmp_path / "empty")
    write_log(tmp_path / "managed", {}, ["catalogManaged"])
    with pytest.raises(InputError, match="DataFrame"):
        read(tmp_path / "managed")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_delta_table_is_read_wherever_boto3_can_read(s3, tmp_path, read, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    write_deltalake(tmp_path / "t", ROWS)
    s3.upload(tmp_path / "t", table := f"{s3.bucket()}/t")
    proxy, agents = FaultyProxy(s3.port), set()
    proxy._server.socket = tls.wrap_socket(proxy._server.socket, server_side=True)
    proxy.script = lambda method, path, headers: agents.add(headers["User-Agent"].partition("/")[0])
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint.replace("http", "https"))
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
    with proxy:
        assert seen(read(table, **COLUMNS)) == EXPECTED
    # So whatever else boto3 knows, such as a bucket's region, holds for the log too.
    assert agents == {"Boto3"}


def test_a_role_that_may_see_only_one_partition_reads_it_with_a_warning(s3, s3_proxy, read, caplog):
    files.write(f"{(table := s3.bucket())}/day=1/a.parquet", parquet("One."))
    s3_proxy.script = lambda method, path, headers: "deny" * ("day" not in path)
    assert words(read(f"{table}/day=1")) == ["One."]
    assert "may be a partition" in caplog.text


@pytest.mark.parametrize(
    ("sign", "part"),
    [
        ("metadata/v1.metadata.json", "data/day=1"),
        ("metadata/v1.metadata.json", "data"),
        ("2020/03/.hoodie_partition_metadata", "2020"),
    ],
)
def test_a_part_of_an_iceberg_or_hudi_table_is_refused(write, read, sign, part):
    with pytest.raises(InputError, match=r"(Iceberg|Hudi).*DataFrame"):
        read(write({sign: "{}", f"{part}/a.parquet": parquet("One.")}) / part)


def test_only_what_databricks_has_committed_is_read(write, read):
    def part(transaction, attempt=1):
        return f"part-00000-tid-{transaction}-5f2c-{attempt}-1-c000.snappy.parquet"

    folder = {
        part(1): parquet("Overwritten."),
        "_committed_2": json.dumps({"added": [part(2)], "removed": [part(1)]}),
        part(2): parquet("Committed."),
        part(2, attempt=2): parquet("A second attempt."),
        "_started_3": "",
        part(3): parquet("Never committed."),
        part(4): parquet("Its markers were vacuumed."),
        "_committed_vacuum5": json.dumps({"added": [], "removed": []}),
    }
    corpus = write({f"day=1/{name}": content for name, content in folder.items()})
    assert (
        words(read(corpus)) == words(read(corpus / "day=1")) == ["Committed.", "Its markers were vacuumed."]
    )
    with pytest.raises(StyloError, match="_committed_3"):
        read(write({"day=1/_committed_3": '{"added": ['}))


def test_only_what_a_spark_stream_has_committed_is_read(spark, write, read, tmp_path):
    source = write({"a.json": '{"text": "Committed.", "work": "The Mill"}'}, "source")
    stream = spark.readStream.schema("text string, work string").json(str(source)).writeStream
    stream = stream.partitionBy("work").option("checkpointLocation", str(tmp_path / "checkpoint"))
    stream.trigger(availableNow=True).start(str(tmp_path / "corpus")).awaitTermination()
    corpus = write({"work=The Mill/part-00000-failed.parquet": parquet("Never committed.")})
    assert [row[1:] for row in seen(read(corpus))] == [("Committed.", None, "The Mill")]
    assert words(read(corpus / "work=The Mill")) == ["Committed."]
