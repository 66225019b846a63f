import pytest

from stylo_spark.corpus import find_sources, read_source, read_texts
from stylo_spark.errors import StyloError
from stylo_spark.settings import Input


def document(body, preamble=""):
    return rf"\documentclass{{book}}{preamble}\begin{{document}}{body}\end{{document}}"


BOOK = {
    "Ash/main.tex": document(
        "Start \\include{parts/one}% \\input{old}\n\\subfile{sub} End", r"\input{macros}"
    ),
    "Ash/macros.tex": r"\newcommand{\place}{mill}\input{glyphtounicode}\usepackage{x}",
    "Ash/parts/one.tex": r"One \place{} \input parts/two.tex \input{main}",
    "Ash/parts/two.tex": r"Two \input{one} % ends in a comment",
    "Ash/sub.tex": document("Three"),
    "Ash/old.tex": "Old",
}
WORDS = ["Start", "One", "mill", "Two", "Three", "End"]


@pytest.mark.parametrize("in_a_zip", [False, True])
def test_parts_are_read_once_with_their_main_file(write, read, zipped, in_a_zip):
    files = BOOK | {"Birch/a.txt": "Words"}
    texts, rejects = read(
        write({"a.zip": zipped(files)}) / "a.zip" if in_a_zip else write(files), part_mb=1e-4
    )
    assert {text.doc_id: text.text.split() for text in texts} == {
        "Ash/main.tex": WORDS,
        "Ash/old.tex": ["Old"],
        "Birch/a.txt": ["Words"],
    }
    assert not rejects and texts[0].notice is None


def test_a_zip_of_latex_is_read_in_few_parts_since_each_reads_it_all(write, read, zipped):
    archive = write({"a.zip": zipped({f"Ash/{n}.tex": document("Words " * 30) for n in range(40)})}) / "a.zip"
    assert (
        len(find_sources(str(archive), [], exclude=[], settings=Input(part_mb=1e-4, max_stream_parts=3))) == 3
    )
    assert len(read(archive, part_mb=1e-4, max_stream_parts=3)[0]) == 40


def test_the_parts_of_a_questioned_file_are_not_known_texts(write, read):
    corpus = write(BOOK)
    texts, _ = read(corpus, [corpus / "Ash/main.tex"])
    assert [(text.doc_id, text.text.split()) for text in texts][1:] == [("questioned/main.tex", WORDS)]


def test_nothing_outside_the_corpus_is_read(write, read):
    outside = write({"secret.tex": "Secret"}, "other") / "secret.tex"
    corpus = write({"a.tex": document(rf"Own \input{{{outside}}} \input{{../other/secret}}")})
    for text in (*read(corpus)[0], *read_texts(str(corpus / "a.tex"), Input())):
        assert text.text == "Own" and "../other/secret" in text.notice


def test_a_loop_is_one_text(write, read):
    texts, _ = read(write({"a.tex": r"One \input{b}\input{b}", "b.tex": r"two \input{a}"}))
    assert [(text.doc_id, text.text.split()) for text in texts] == [("a.tex", ["One", "two"])]


def test_a_part_is_pinned_and_is_in_the_key(write):
    corpus, settings = write({"a.tex": r"One \input{b}"}), Input()
    found = []
    for part in ({}, {"b.tex": "two"}, {"b.tex": "three"}):
        found += find_sources(str(write(part)), settings=settings)
    assert len({source.key for source in found}) == 3 and len(list(corpus.iterdir())) == 2
    with pytest.raises(StyloError, match="changed"):
        list(read_source(found[1], settings))


@pytest.mark.parametrize(("part", "reason"), [(bytes(range(256)), "binary"), ("word " * 500, "too-large")])
def test_a_bad_part_rejects_the_whole(write, read, part, reason):
    texts, (reject,) = read(write({"a.tex": r"One \input{b}", "b.tex": part}), max_text_mb=0.001)
    assert (texts, reject.reason, reject.source[-5:]) == ([], reason, "a.tex")
