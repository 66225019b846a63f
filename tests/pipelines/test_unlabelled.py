"""`clusters` and `hands`, from files to tables."""

import re

import numpy as np
import pytest

import stylo_spark
from stylo_spark import InputError
from stylo_spark.store.pruning import prune
from tests.corpora import SMALL_SETTINGS, library, prose, rows, write

GROUPS = "SELECT list(doc_id ORDER BY doc_id) FROM clusters GROUP BY cluster ORDER BY 1"
ARCHIVE = {f"{author}{n}.txt": prose(author, n, 3000) for author in "abcde" for n in range(4)}
EXPECTED = [([f"{author}{n}.txt" for n in range(4)],) for author in "abcde"]


def night(folder, texts, **options):
    corpus = write(folder / "corpus", texts)
    stylo_spark.run(corpus, folder / "out", methods="whitened", settings=SMALL_SETTINGS, **options)
    return {name: about for name, *about in rows(folder / "out", "FROM clusters")}


def in_turns(*authors):
    return "\n\n".join(prose(author, turn, 1500) for turn, author in enumerate(authors))


def test_groups_over_two_nights(tmp_path, job, capsys):
    lone = {"lone.txt": prose("z", 0, 3000), "lone copy.txt": prose("z", 0, 3000), "note.txt": "A note."}
    first = night(tmp_path, ARCHIVE | lone)
    assert rows(tmp_path / "out", GROUPS) == EXPECTED + [([name],) for name in sorted(lone)]
    assert first["a0.txt"][1] == 4 and 0.75 < first["a0.txt"][2] == first["a3.txt"][2] <= 1
    assert first["lone.txt"][1:] == first["note.txt"][1:] == [1, None]

    second = night(
        tmp_path, {"0 copy.txt": ARCHIVE["e1.txt"]} | {f"0-{n}.txt": prose("y", n, 3000) for n in range(5)}
    )
    assert all(second[name][0] == number for name, (number, *_) in first.items())
    assert second["0 copy.txt"][:2] == [first["e0.txt"][0], 5]
    assert second["0-0.txt"][:2] == [9, 5]

    assert job(tmp_path / "corpus", tmp_path / "out", "--method", "whitened") == 0
    assert capsys.readouterr().out.lstrip().startswith("Texts that seem to share a hand")


def test_groups_that_fill_several_blocks_are_joined(tmp_path, monkeypatch):
    monkeypatch.setattr("stylo_spark.stages.explore.clusters.BLOCK", 10)
    texts = {f"{author}{n:02}.txt": prose(author, n, 2000) for author in "abc" for n in range(24)}
    found = night(tmp_path, texts)
    assert {(name[0], number, size) for name, (number, size, _) in found.items()} == {
        ("a", 1, 24), ("b", 2, 24), ("c", 3, 24)
    }  # fmt: skip


def test_only_texts_without_an_author_are_grouped(tmp_path):
    found = night(tmp_path, library() | {f"questioned/{n}.txt": prose("x", n) for n in range(3)})
    assert {name: size for name, (_, size, _) in found.items()} == {
        f"questioned/{n}.txt": 3 for n in range(3)
    }


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    corpus = write(folder / "corpus", library([f"Writer {n}" for n in range(24)], 3))
    return stylo_spark.run(corpus, folder / "out", methods="whitened", settings=SMALL_SETTINGS).out


def test_a_reference_shows_one_authors_texts_to_be_one_group(tmp_path, reference):
    found = night(tmp_path, {f"{n}.txt": prose("a", n) for n in range(6)}, reference=reference)
    assert {size for _, size, _ in found.values()} == {6}


def test_hands(tmp_path, job, reference, capsys, reports):
    texts = {
        "two.txt": "* * *\n\n" + in_turns(*"abab"),
        "one.txt": in_turns(*"cccc"),
        "short.txt": prose("a", 9),
    }
    corpus, out = write(tmp_path / "corpus", texts | {"copy.txt": texts["two.txt"]}), tmp_path / "out"
    assert job(corpus, out, "--reference", reference, command="hands") == 0
    found = {name: about for name, *about in rows(out, "FROM hands")}
    assert found["short.txt"] == [None, None, "too short: it has 1,500 words, and needs 2,500"]
    assert found["copy.txt"] == found["two.txt"]
    assert (found["one.txt"][0], found["two.txt"][0]) == (1, 2)
    assert found["one.txt"][1] < 0.5 < found["two.txt"][1]

    given = rows(out, "SELECT author, words FROM paragraphs WHERE doc_id = 'two.txt' ORDER BY paragraph")
    by_word = np.repeat(*zip(*given, strict=True))
    assert (by_word == np.repeat(["Hand 1", "Hand 2"] * 2, 1500)).mean() > 0.95
    assert rows(out, "SELECT author, share, low < 1 FROM shares WHERE doc_id = 'one.txt'") == [
        ("Hand 1", 1, True)
    ]
    stretches = rows(
        out,
        "SELECT text[start_char + 1 : end_char], words, score > 0 FROM windows JOIN texts USING (doc_id) "
        "WHERE doc_id = 'two.txt' AND author = 'Hand 2' ORDER BY stretch",
    )
    assert [second for *_, second in stretches] == ([False] * 6 + [True] * 6) * 2
    assert all(len(re.findall(r"[\w']+", text)) == words for text, words, _ in stretches)
    assert "Runs in two.txt" in (printed := capsys.readouterr().out) and "Runs in one.txt" not in printed
    assert (out / "report.html").exists()


def test_one_file_with_no_comparable_reference_and_a_given_number(tmp_path):
    book = write(tmp_path, {"book.txt": in_turns(*"abcabc")}) / "book.txt"
    result = stylo_spark.hands(book, tmp_path / "out", hands=3)
    (row,) = result.table("hands").to_pylist()
    assert row["hands"] == 3 and row["reason"].startswith("no comparable reference")
    assert result.table("shares")["share"].to_pylist() == pytest.approx([1 / 3] * 3, abs=0.05)
    for wrong in (0, 9):
        with pytest.raises(InputError, match="from 1 to 8"):
            stylo_spark.hands(book, tmp_path / "out", hands=wrong)


@pytest.mark.parametrize(
    "text", ["word " * 3000, "yes no. " * 2000 + "\n\n1 2 3", "天地玄黄宇宙洪荒。" * 400]
)
def test_a_text_with_nothing_in_it_is_one_hand(tmp_path, text):
    result = stylo_spark.hands(write(tmp_path / "corpus", {"a.txt": text}), tmp_path / "out")
    assert result.table("hands")["hands"].to_pylist() == [1]


def test_hands_and_coauthors_share_an_out_unless_an_id_is_another_text(tmp_path):
    texts = library(("a", "b"), 2) | {"x.txt": in_turns(*"ab"), "y.txt": in_turns(*"ba")}
    corpus, out = write(tmp_path / "corpus", texts), tmp_path / "out"
    shown = "SELECT DISTINCT method, doc_id FROM paragraphs JOIN texts USING (doc_id) ORDER BY ALL"
    stylo_spark.coauthors(corpus, out, methods="chain")
    stylo_spark.hands(corpus, out)
    assert rows(out, shown) == [
        (method, name) for method in ("chain", "hands") for name in ("x.txt", "y.txt")
    ]
    stylo_spark.hands(write(corpus, {"x.txt": (edited := in_turns(*"bab"))}), out)
    prune(str(out), 1, 0)
    assert rows(out, shown) == [("chain", "y.txt"), ("hands", "x.txt"), ("hands", "y.txt")]
    assert rows(out, "SELECT text FROM texts WHERE doc_id = 'x.txt'") == [(edited,)]
    assert rows(out, "SELECT DISTINCT task FROM metrics WHERE method = 'chain'") == [("coauthors: y.txt",)]
