import io
import json
from itertools import permutations

import openpyxl
import pyarrow as pa
import pytest

from stylo_spark.corpus import assign_labels, author_key, read_labels
from stylo_spark.errors import InputError
from stylo_spark.settings import Input
from stylo_spark.store.tables import SCHEMAS

CLEAN = 'path,author,work,year\nA/one.txt,Zoë Ash,Mill,1850\nB/twö.txt,"Birch, Tom",,\nB/three.txt,,,\n'
IDS = ["A/one.txt", "B/three.txt", "B/twö.txt"]
EXPECTED = {"A/one.txt": "Zoë Ash", "B/three.txt": None, "B/twö.txt": "Birch, Tom"}


def documents(*rows):
    def record(row):
        row = {"doc_id": row} if isinstance(row, str) else row
        name = row["doc_id"]
        usual = {"author": "Layout", "work": None, "sha256": name, "source": f"/corpus/{name}"}
        return usual | {"questioned": name.startswith("questioned/"), "words": len(name)} | row

    return pa.Table.from_pylist([record(row) for row in rows])


@pytest.fixture
def label(write):
    def label(content, *rows, name="labels.csv", **settings):
        labels = read_labels(str(write({name: content}) / name), Input(**settings))
        return assign_labels(documents(*(rows or IDS)), labels)

    return label


def column(result, name="author"):
    return dict(zip(result.documents["doc_id"].to_pylist(), result.documents[name].to_pylist(), strict=True))


def notices(result):
    assert result.notices.schema == SCHEMAS["notices"]
    return sorted((row["kind"], row["subject"]) for row in result.notices.to_pylist())


def test_excels_code_page_in_labels_with_hardly_any_words(label):
    numbers = "".join(f"{n * 7919},A{n % 9}\n" for n in range(300))
    assert column(label(f"path,author\n{numbers}A/one.txt,Zoë\n".encode("cp1252")))["A/one.txt"] == "Zoë"


def test_a_messages_own_metadata_is_kept_beside_the_labels(label):
    own = json.dumps({"sender": "ash@example.org"})
    result = label(CLEAN, *({"doc_id": name, "metadata": own} for name in IDS))
    assert json.loads(column(result, "metadata")["A/one.txt"]) == {
        "sender": "ash@example.org",
        "year": "1850",
    }
    assert column(result, "metadata")["B/three.txt"] == own


VARIANTS = {
    "clean": CLEAN,
    "bom": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16 tabs": CLEAN.replace(",", "\t").replace("\t Tom", ", Tom").encode("utf-16"),
    "semicolons": ("sep=;\n" + CLEAN.replace(",", ";").replace("; Tom", ", Tom")).encode("cp1252"),
    "title and gaps": "Authors, as of May\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "untidy header": CLEAN.replace("path,author,work", " File Name , AUTHOR,Work "),
    "missing values": CLEAN.replace("three.txt,", "three.txt,NA"),
    "backslashes": CLEAN.replace("A/", ".\\A\\").replace("B/", "B\\"),
    "decomposed, capitals": CLEAN.replace("ö", "o\u0308").replace("one.txt", "ONE.TXT"),
    "prefix": CLEAN.replace("A/", "texts/A/").replace("B/", "C:\\Users\\me\\texts\\B\\"),
    "bare names": CLEAN.replace("A/", "").replace("B/", ""),
    "no extension": CLEAN.replace(".txt", ""),
    "repeated line": CLEAN + "./A/one.txt,ZOË  ASH,Mill,1850\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_labels_as_people_keep_them(label, variant):
    result = label(VARIANTS[variant])
    assert column(result) == EXPECTED
    assert list(column(result, "work").values()) == ["Mill", None, None]
    assert json.loads(column(result, "metadata")["A/one.txt"]) == {"year": "1850"}
    assert column(result, "words") == {name: len(name) for name in IDS}
    assert notices(result) == []
    assert result.origin.endswith("labels.csv")


def test_xlsx_with_a_cover_sheet_a_title_numbers_and_merged_cells(label):
    book = openpyxl.Workbook()
    book.active.append(["About these labels"])
    sheet = book.create_sheet()
    for row in (["Authors"], [], ["Path", "Author"], [1, "Ash"], [2.0], [], [3]):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    book.save(buffer := io.BytesIO())
    result = label(buffer.getvalue(), "1", "2", "3", name="labels.xlsx")
    assert column(result) == {"1": "Ash", "2": "Ash", "3": None}
    assert notices(result) == []


def workbook(cells, merged=()):
    book = openpyxl.Workbook()
    for place, value in ({"B2": "path", "C2": "author", "B3": "a", "C3": "Ash"} | cells).items():
        book.active[place] = value
    for cells_range in merged:
        book.active.merged_cells.add(cells_range)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_merge_costs_nothing_for_its_size(label):
    result = label(workbook({"B4": "b"}, ["C3:XFD1048576"]), "a", "b", name="labels.xlsx")
    assert column(result) == {"a": "Ash", "b": "Ash"}


def test_a_stray_cell_far_away_is_named_and_not_loaded(label):
    with pytest.raises(InputError, match="row 6000 and column 16384"):
        label(workbook({"XFD6000": "x"}), "a", name="labels.xlsx")


def test_column_names_are_settings(label):
    result = label("Datei;Autor\na;Ash\n", "a", path_column="datei", author_column="autor")
    assert column(result) == {"a": "Ash"}


def test_labels_override_the_layout_and_gaps_are_reported_by_name(label):
    result = label(
        "path,author\nAsh_a.txt,Cole\ngone.txt,Cole\n", "Ash_a.txt", "Ash_b.txt", "questioned/q.txt"
    )
    assert column(result) == {"Ash_a.txt": "Cole", "Ash_b.txt": None, "questioned/q.txt": None}
    assert notices(result) == [("unlabelled-text", "Ash_b.txt"), ("unmatched-label", "gone.txt")]


@pytest.mark.parametrize(
    ("paths", "ids", "kind"),
    [
        (["x.txt"], ["A/x.txt", "B/x.txt"], "ambiguous-label"),
        (["A/x.txt", "B/x.txt"], ["x.txt"], "ambiguous-label"),
        (["X.TXT"], ["x.txt", "X.txt"], "ambiguous-label"),
        (["x"], ["x.txt", "x.pdf"], "ambiguous-label"),
        (["A/x.txt"], ["B/x.txt"], "unmatched-label"),
        ([""], ["x.txt"], "unmatched-label"),
    ],
)
def test_a_doubtful_path_is_never_guessed(label, paths, ids, kind):
    result = label("path,author\nok,Ash\n" + "".join(f"{path},Cole\n" for path in paths), "ok", *ids)
    assert column(result) == {"ok": "Ash"} | dict.fromkeys(ids)
    assert [subject for found, subject in notices(result) if found == kind] == paths


def test_an_exact_path_wins_over_a_loose_one(label):
    assert column(label("path,author\nold/x.txt,Cole\nx.txt,Ash\n", "x.txt")) == {"x.txt": "Ash"}


def test_conflicts_are_reported_and_not_resolved(label):
    result = label("path,author,work\na,Ash,\n./a,Cole,\nb,Ash,One\nb,Ash,Two\n", "a", "b")
    assert column(result) == {"a": None, "b": "Ash"}
    assert column(result, "work") == {"a": None, "b": None}
    assert notices(result) == [("conflicting-labels", "a"), ("conflicting-labels", "b")]
    assert "line 2 says 'Ash', line 3 says 'Cole'" in result.notices["detail"][0].as_py()


def test_a_label_gives_a_questioned_text_no_author(label):
    asked = {"doc_id": "questioned/x.txt", "source": "/corpus/Ash/x.txt"}
    result = label("path,author,work\nAsh/x.txt,Ash,Mill\nAsh/y.txt,Ash,\n", asked, "Ash/y.txt")
    assert column(result) == {"Ash/y.txt": "Ash", "questioned/x.txt": None}
    assert column(result, "work")["questioned/x.txt"] == "Mill"
    assert notices(result) == [("ignored-label", "questioned/x.txt")]


def test_an_authors_column(label):
    result = label("path,authors\na,Ash\nb,ash; Cole;\nc,\n", "a", "b", "c")
    assert column(result) == {"a": "Ash", "b": None, "c": None}
    assert column(result, "authors") == {"a": ["Ash"], "b": ["Ash", "Cole"], "c": None}


def test_authors_beside_author(label):
    result = label("path,author,authors\na,Ash,\nb,Ash,Ash;Cole\nc,Ash,Cole\n", "a", "b", "c")
    assert column(result) == {"a": "Ash", "b": None, "c": None}
    assert notices(result) == [("conflicting-labels", "c")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,author\nx.txt,Ash\n", r"'x\.txt'.*'A/one\.txt'"),
        ("path,writer\na,Ash\n", r"no column 'author' \(found: 'path', 'writer'\)"),
        ("A/one.txt,Ash\n", "no column 'path'"),
        ("path,author\n", "no rows"),
        ("path,author\na,Birch, Tom\n", "line 2: 3 cells"),
        ('path,author\na,"Birch\nb,Ash\n', "line 2: not valid CSV"),
        ("path,Author,AUTHOR\na,Ash,Cole\n", "more than one column"),
        (b"PK\x03\x04broken", "cut short"),
        (b"\xd0\xcf\x11\xe0", "xlsx"),
    ],
)
def test_unusable_labels_name_the_cause(label, content, message):
    with pytest.raises(InputError, match=message):
        label(content)


def test_one_author_and_one_work_however_typed():
    names = ["J. Zoë Weiß", "j.  zoe\u0308 weiß", "J.ZOË\u00a0WEISS"]
    assert len(set(map(author_key, names))) == 1
    assert author_key("Zoë") != author_key("Zoe")
    for order in permutations(zip(names, ["The Café", "the  cafe\u0301", "the café "], strict=True)):
        rows = [{"doc_id": str(i), "author": name, "work": work} for i, (name, work) in enumerate(order)]
        result = assign_labels(documents(*rows), None)
        assert set(column(result).values()) == {"J. Zoë Weiß"}
        assert set(column(result, "work").values()) == {"The Café"}


def test_repeated_ids_are_rejected_whatever_the_order():
    rows = [
        {"doc_id": "a", "sha256": "1", "author": "Ash"},
        {"doc_id": "a", "sha256": "2", "author": "Cole"},
        {"doc_id": "b", "author": "Ash"},
        {"doc_id": "b", "author": "Cole"},
    ]
    first, *others = (assign_labels(documents(*order), None) for order in permutations(rows))
    assert all(other == first for other in others)
    assert column(first) == {"a": "Ash", "b": None}
    assert first.rejects["reason"].to_pylist() == ["repeated-id"] * 2
    assert notices(first) == [("conflicting-labels", "b")]


@pytest.mark.parametrize(
    ("row", "origin"),
    [
        ("Ash/a.txt", "folder names"),
        ("Ash_a.txt", "file names"),
        ({"doc_id": "x/1", "source": "/a.jsonl.gz"}, "the author column"),
        ({"doc_id": "a", "author": None}, "nowhere"),
    ],
)
def test_the_origin_of_labels(row, origin):
    assert assign_labels(documents(row), None).origin.startswith(origin)


def test_no_documents():
    result = assign_labels(documents("a").slice(0, 0), None)
    assert len(result.documents) == 0
    assert {"authors", "metadata"} <= set(result.documents.column_names)


def test_a_labels_pool_replaces_a_rows_and_holds_for_a_questioned_text(label):
    lines = ["path,author,Pool", "a,Ash,7.0", "a,Ash,7", "b,Ash,", "c,Ash,X", "c,Ash,Y", "questioned/d,,7 b "]
    pools = {"a": "Old", "b": "7B", "c": None, "e": "7B", "f": "7.10", "questioned/d": None}
    result = label("\n".join(lines), *({"doc_id": name, "pool": pool} for name, pool in pools.items()))
    assert column(result, "pool") == pools | {"a": "7", "questioned/d": "7B"}
    assert set(column(result, "metadata").values()) == {None}
    assert ("conflicting-labels", "c") in notices(result)


def test_kept_cells_lie_over_a_messages_own_and_under_the_labels(label):
    row = {"doc_id": "a", "metadata": '{"sender": "x", "date": "x"}', "kept": '{"date": "y", "year": 1}'}
    result = label("path,author,Year\na,Ash,1850", row, keep_columns=["date", "year"])
    assert json.loads(column(result, "metadata")["a"]) == {"sender": "x", "date": "y", "year": "1850"}
