import csv
import gzip
import hashlib
import io
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stylo_spark.corpus import find_sources
from stylo_spark.errors import InputError
from stylo_spark.settings import Input

ROWS = [
    {"id": i, "text": f'Café {i}, "so";\nthen {random.Random(i).randbytes(i % 40).hex()}.', "author": author}
    for i, author in enumerate(["Zoë Ash", "Birch, Tom", None] * 40)
]
EXPECTED = [(str(row["id"]), row["text"], row["author"]) for row in ROWS]


def parquet(rows=ROWS, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer, **options)
    return buffer.getvalue()


def jsonl(rows=ROWS, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + end for row in rows)


def table(rows=ROWS, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return buffer.getvalue()


def seen(result):
    texts, rejects = result
    assert not rejects
    return [(text.doc_id, text.text, text.author) for text in texts]


SPLITTABLE = {
    "groups.parquet": parquet(row_group_size=7),
    "one group.parquet": parquet(),
    "a.jsonl": jsonl(),
    "unended.json": jsonl(end="\r\n").rstrip(),
    "mac.jsonl": jsonl(end="\r"),
    "a.jsonl.gz": gzip.compress(jsonl().encode()),
    "bom.jsonl": jsonl(end="\n\n").encode("utf-8-sig"),
    "utf16.jsonl": jsonl().encode("utf-16"),
    "cp1252.jsonl": jsonl().encode("cp1252"),
    "list.json": json.dumps(ROWS, indent=2),
    "utf16 list.json": json.dumps(ROWS).encode("utf-16"),
    "joined.jsonl": jsonl(ROWS[:9]).encode("utf-8-sig") + jsonl(ROWS[9:]).encode("utf-8-sig"),
}
TABLES = {
    "a.csv": table(),
    "a.tsv": table(delimiter="\t").encode("utf-16"),
    "titled.csv": ("My texts;;\r\n\r\n" + table(delimiter=";") + ";;\r\n").encode("cp1252"),
    "a.csv.gz": gzip.compress(table().encode("utf-8-sig")),
}


@pytest.mark.parametrize("part_bytes", [37, 1000, 2**24])
@pytest.mark.parametrize("name", [*SPLITTABLE, *TABLES])
def test_every_row_is_read_once_however_the_file_is_cut(write, read, name, part_bytes):
    path = write({name: (SPLITTABLE | TABLES)[name]}) / name
    # These rows have too little language to show their code page.
    encodings = ["cp1252"] * (name in ("cp1252.jsonl", "titled.csv"))
    assert seen(read(path, part_mb=part_bytes / 2**20, encodings=encodings)) == EXPECTED


def test_a_line_that_starts_on_a_boundary_is_read_once(write, read):
    lines = [json.dumps({"id": i, "text": "word"}).ljust(31) + "\n" for i in range(10)]
    texts, _ = read(write({"a.jsonl": "".join(lines)}), part_mb=64 / 2**20)
    assert [text.doc_id for text in texts] == list("0123456789")


@pytest.mark.parametrize(("name", "parts"), [("one group.parquet", 8), ("a.jsonl.gz", 4)])
def test_a_stream_spreads_over_a_bounded_number_of_parts(write, name, parts):
    sources = find_sources(str(write({name: SPLITTABLE[name]})), settings=Input(part_mb=1e-5))
    assert len({source.key for source in sources}) == parts


@pytest.mark.parametrize(("name", "make"), [("a.parquet", parquet), ("a.jsonl", jsonl), ("a.csv", table)])
def test_column_names_are_settings_in_any_letter_case(write, read, name, make):
    path = write({name: make([{"Key": 7, "BODY": "Words.", "By ": " Ash ", "Work": 1850}])}) / name
    (text,), _ = read(path, id_column="key", text_column="Body", author_column="by")
    assert (text.doc_id, text.text, text.author, text.work) == ("7", "Words.", "Ash", "1850")
    assert text.sha256 == hashlib.sha256(b"Words.").hexdigest()
    _, (reject,) = read(path.parent, id_column="key")
    assert reject.reason == "columns"
    assert "'BODY'" in reject.detail and "input.text_column" in reject.detail


@pytest.mark.parametrize(("name", "make"), [("a.parquet", parquet), ("a.jsonl", jsonl), ("a.csv", table)])
def test_rows_without_ids_get_some_that_survive_an_insertion(write, read, name, make):
    rows = [{"author": author, "text": text} for author in ("Ash", "Birch") for text in ("One.", "Two.")]
    before, after = (seen(read(write({name: make(each)}))) for each in (rows[1:], rows))
    assert before == after[1:] and len({doc_id for doc_id, _, _ in after}) == 4
    assert {reject.reason for reject in read(write({}), id_column="key")[1]} == {"columns"}


def test_a_parquet_corpus_without_its_columns_stops_before_reading(write, read):
    with pytest.raises(InputError, match="no column 'text'"):
        read(write({"a.parquet": parquet([{"id": 1, "body": "x"}])}) / "a.parquet")


def test_a_folder_that_spark_wrote(write, read):
    rows = [{"id": 1.0, "text": b"Bytes."}]
    parts = {"author=A%2F Ash/part-0.snappy.parquet": parquet(rows), "part-1.json": "", "_SUCCESS": ""}
    assert seen(read(write(parts | {".part-1.json.crc": b"\0"}))) == [("1", "Bytes.", "A/ Ash")]


def test_questioned_rows_lose_their_author(write, read):
    texts, _ = read(write({"a.txt": "Words."}), [write({"q.jsonl": jsonl(ROWS[:1])}, "asked")])
    assert (texts[1].doc_id, texts[1].author, texts[1].questioned) == ("questioned/0", None, True)


def test_bad_lines_are_named_and_the_rest_is_read(write, read):
    lines = [
        '{"id": "a", "text": "Cut in \\ud83d", "author": NaN}',
        '{"id": "b", "text": "unclosed',
        "[1, 2]",
        '{"id": null, "text": "Nameless."}',
        '{"id": "c", "text": null}',
        '{"id": "d", "text": ["x"]}',
        json.dumps({"id": "e", "text": "long " * 2000}),
        '{"id": "f", "text": "Last."}',
    ]
    texts, rejects = read(write({"a.jsonl": "\n".join(lines)}), max_text_mb=0.002)
    assert [(text.doc_id, text.author) for text in texts] == [("a", None), ("f", None)]
    reasons = ["bad-row", "bad-row", "bad-row", "empty", "bad-row", "too-large"]
    assert [(reject.source.rpartition("/")[2], reject.reason) for reject in rejects] == [
        (f"a.jsonl, line {line}", reason) for line, reason in enumerate(reasons, 2)
    ]


@pytest.mark.parametrize(
    "line",
    ['{"id": 1, "text": "a"},', '{"id": 1, "text": "a"}' * 2, "[" * 100_000],
    ids=["comma", "two", "deep"],
)
def test_a_line_is_not_repaired(write, read, line):
    texts, (reject,) = read(write({"a.jsonl": jsonl(ROWS[:1]) + line}))
    assert (len(texts), reject.reason, reject.source[-6:]) == (1, "bad-row", "line 2")
    assert "not valid JSON" in reject.detail


def test_a_bad_line_in_a_later_part_is_named_by_its_offset(write, read):
    good = jsonl().encode()
    _, (reject,) = read(write({"a.jsonl": good + b"oops\n"}), part_mb=0.001)
    assert reject.source.endswith(f"line at byte {len(good)}")
    assert "oops" in reject.detail


def test_bad_csv_rows_are_named(write, read):
    content = 'id,text\n1,"Two\nlines."\n2,Unquoted, comma\n3,Fine.\n4,"Never closed\n5,Swallowed\n'
    texts, rejects = read(write({"a.csv": content}))
    assert [text.doc_id for text in texts] == ["1", "3"]
    assert [reject.source.rpartition(", ")[2] for reject in rejects] == ["line 4", "line 6"]
    assert "up to 7" in rejects[1].detail


def test_a_whole_book_fits_in_a_csv_cell(one):
    assert len(one("a.csv", table([{"id": 1, "text": "é word\n" * 700_000}])).text) == 4_900_000


@pytest.mark.parametrize("part_mb", [0.001, 24])
@pytest.mark.parametrize("name", ["a.jsonl.gz", "groups.parquet"])
def test_a_truncated_file_is_reported(write, read, name, part_mb):
    _, rejects = read(write({name: SPLITTABLE[name][:-600]}), part_mb=part_mb)
    assert {reject.reason for reject in rejects} == {"damaged"}


def test_every_sheet_of_a_workbook_that_has_texts_is_read(write, read):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on the survey"])
    for title, rows in (("Early", ROWS[:60]), ("Late", [*ROWS[60:], {"id": 999}])):
        sheet = book.create_sheet(title)
        for cells in (["My texts"], [], ["ID", "Text", "Author"], *(list(row.values()) for row in rows)):
            sheet.append(
                [cell.replace("\n", "_x000D_\n") if isinstance(cell, str) else cell for cell in cells]
            )
    book.save(buffer)
    texts, (reject,) = read(write({"a.xlsx": buffer.getvalue()}))
    assert seen((texts, [])) == EXPECTED
    assert reject.source.endswith("a.xlsx, sheet 'Late', row 64")
    assert [reject.reason for reject in read(write({}), text_column="body")[1]] == ["columns"]


def test_stray_tables_are_one_reject_each(write, read):
    stray = {"labels.csv": "path,author\na.txt,Ash\n", "meta.json": '{\n  "title": "x",\n  "year": 1\n}'}
    texts, rejects = read(write(stray | {"a.txt": "Words.", "none.csv": ""}))
    assert len(texts) == 1
    assert [reject.reason for reject in rejects] == ["columns", "columns", "empty"]
    assert "--labels" in rejects[0].detail


@pytest.mark.parametrize("blank", ["NA", "N/A", "NULL", "[deleted]"])
def test_missing_values_are_not_authors_or_works(write, read, blank):
    texts, _ = read(write({"rows.csv": f"id,author,work,text\n{blank},{blank},{blank},Words.\n"}))
    assert [(text.doc_id, text.author, text.work) for text in texts] == [(blank, None, None)]
