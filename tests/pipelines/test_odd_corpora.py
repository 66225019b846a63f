"""Corpora that are small, lopsided, unlabelled, foreign or leaky get a sound answer or a clear reason."""

import pytest

from tests.corpora import library, prose, rows, write

QUESTIONED = {"questioned/q.txt": prose("Brook", "q")}
VERDICT = (
    "SELECT best_author, author, split_part(reason, ':', 1) FROM verdicts WHERE doc_id = 'questioned/q.txt'"
)
WHITENED = ["--method", "whitened"]


@pytest.fixture
def run(job, tmp_path):
    def run(texts, *options, status=0):
        assert job(write(tmp_path / "corpus", texts), tmp_path / "out", *options) == status
        return lambda sql: rows(tmp_path / "out", sql)

    return run


def test_one_text_an_author(run):
    assert run(library(texts=1) | QUESTIONED)(VERDICT) == [("Brook", None, "corpus too small")]


def test_one_author(run):
    query = run(library(["Brook"]) | QUESTIONED)
    assert query(VERDICT) == [("Brook", None, "only one known author")]
    assert query("SELECT DISTINCT accepted FROM verifications") == [(None,)]


def test_two_authors_cannot_exclude_an_outsider_but_decline_a_plain_stranger(run):
    texts = library(["Ames", "Brook"], 8) | QUESTIONED | {"questioned/x.txt": prose("Stranger", 1)}
    texts |= {f"questioned/x{n}.txt": prose(f"Stranger {n}", 1) for n in range(7)}
    sql = "SELECT best_author, author, probability FROM verdicts WHERE known_author IS NULL ORDER BY doc_id"
    his, *strangers = run(texts, *WHITENED)(sql)
    _, named, chances = zip(*strangers, strict=True)
    assert his[:2] == ("Brook", None) and named == (None,) * 8
    assert sum(chances) / 8 + 0.1 < his[2] <= 0.75


def test_one_author_with_a_hundred_times_the_text(run):
    texts = library(["Brook", "Cole"], 3, 800) | library(["Ames"], 40, 6000)
    query = run(texts | QUESTIONED | {"questioned/r.txt": prose("Ames", "q")}, *WHITENED)
    assert query("SELECT best_author FROM verdicts WHERE known_author IS NULL ORDER BY doc_id") == [
        ("Brook",),
        ("Ames",),
    ]
    assert query("FROM verdicts WHERE best_author <> known_author") == []


@pytest.mark.parametrize("folders", [["questioned"] * 2, ["Ames", "questioned"], ["Ames", "Bell"]])
def test_a_long_search_is_timed_first_however_many_authors_there_are(run, monkeypatch, capsys, folders):
    monkeypatch.setattr("stylo_spark.stages.explore.neighbours.WORTH_TIMING", 0)
    run({f"{folders[n % 2]}/{n}.txt": prose(n % 2, n) for n in range(6)})
    assert "methods: about " in capsys.readouterr().err


def test_no_labels_still_give_neighbours(run):
    query = run({name.replace("/", "-"): text for name, text in library().items()})
    assert query("SELECT DISTINCT best_author, split_part(reason, ':', 1) FROM verdicts") == [
        (None, "no known author")
    ]
    assert query(
        "SELECT count(*), bool_and(doc_id[:4] = neighbour_id[:4]) FROM neighbours WHERE rank = 1"
    ) == [(140, True)]


@pytest.mark.parametrize(
    "texts", [{"A_one.txt": "Yes."}, {"A_one.txt": "the", "B_two.txt": "the", "q.txt": "of it"}]
)
def test_fewer_words_than_the_vocabulary(run, texts):
    query = run(texts)
    assert query("SELECT count(*), count(author), count(reason) FROM verdicts") == [
        (len(texts), 0, len(texts))
    ]
    assert query("FROM neighbours WHERE NOT isfinite(distance)") == []


@pytest.mark.parametrize("first", [0x3B1, 0x915, 0x4E00], ids=["greek", "devanagari", "han"])
def test_other_scripts_skip_the_english_methods(run, first, capsys):
    alphabet = {97 + i: first + i + (i > 16) for i in range(26)}
    query = run({name: text.translate(alphabet) for name, text in (library() | QUESTIONED).items()})
    assert "not English: skipping kld-words" in capsys.readouterr().err
    assert query("SELECT DISTINCT method FROM neighbours ORDER BY 1") == [
        ("burrows",),
        ("cosine-delta",),
        ("whitened",),
    ]
    assert query(VERDICT)[0][0] == "Brook"
    assert query("SELECT min(words) >= 1500 FROM documents") == [(True,)]


def test_own_word_list_and_background(run, tmp_path):
    write(
        tmp_path, {"words.txt": "The\nOF\nzebra\n", "news/a.txt": "the the of and", "news/b.txt": "the zebra"}
    )
    options = (
        "--set",
        f"markers.function_words={tmp_path}/words.txt",
        "--set",
        f"markers.background={tmp_path}/news",
    )
    query = run(library(texts=2), "--method", "kld-words", *options)
    assert query("SELECT DISTINCT marker FROM markers ORDER BY 1") == [("of",), ("the",)]
    assert dict(query("SELECT marker, probability * 6.5 FROM background")) == pytest.approx(
        {"the": 3.5, "of": 1.5, "zebra": 1.5}
    )


def test_authors_and_closed_narrow_the_question(run, capsys):
    texts = library() | QUESTIONED
    query = run(texts, *WHITENED, "--authors", "ames, Cole")
    assert query(VERDICT)[0][1:] == (None, "no candidate fits")
    assert query("SELECT DISTINCT author FROM candidates ORDER BY 1") == [("Ames",), ("Cole",)]
    query = run(texts, *WHITENED, "--authors", "Cole", "--closed")
    assert query(VERDICT) == [("Cole", "Cole", None)]
    assert query("FROM verdicts WHERE label_suspect AND known_author IN ('Brook', 'Dunn')") == []
    run(texts, "--authors", "Brok,Cole", status=2)
    assert "did you mean 'Brook'" in capsys.readouterr().err


def test_copies_are_one_work_and_shared_passages_are_left_out(run):
    texts, preface = library(), prose("Editor", 1, 900)
    texts |= {name: preface + texts[name] for name in ("Cole/0.txt", "Dunn/0.txt", "Dunn/1.txt")}
    texts["Ames/collected.txt"] = texts["Ames/0.txt"] + texts["Ames/1.txt"]
    texts["Cole/stolen.txt"] = texts["Brook/0.txt"].upper()
    query = run(texts)
    assert query(
        "SELECT doc_id, duplicate_of, work, words FROM documents WHERE duplicate_of IS NOT NULL ORDER BY 1"
    ) == [
        ("Ames/0.txt", "Ames/collected.txt", "Ames/collected.txt", 1500),
        ("Ames/1.txt", "Ames/collected.txt", "Ames/collected.txt", 1500),
        ("Cole/stolen.txt", "Brook/0.txt", "Brook/0.txt", 1500),
    ]
    assert query("SELECT kind, subject FROM notices") == [("copy-under-another-author", "Cole/stolen.txt")]
    assert query("SELECT doc_id, words FROM documents WHERE shared_words > 0 ORDER BY 1") == [
        (name, pytest.approx(1500, abs=60)) for name in ("Cole/0.txt", "Dunn/0.txt", "Dunn/1.txt")
    ]
    same_work = (
        "FROM neighbours n, documents a, documents b "
        "WHERE (n.doc_id, neighbour_id, a.work) = (a.doc_id, b.doc_id, b.work)"
    )
    assert query(same_work) == []
    assert query("SELECT best_author FROM verdicts WHERE doc_id = 'Cole/stolen.txt'") == [("Brook",)]


def test_a_text_made_wholly_of_others_is_declined(run):
    texts = library()
    texts["questioned/q.txt"] = " ".join(
        " ".join(texts[f"{author}/0.txt"].split()[:700]) for author in ("Ames", "Cole")
    )
    assert run(texts)(VERDICT)[0][1:] == (None, "too short")


def test_nothing_usable_fails_and_says_why(run, capsys):
    run({"A/empty.txt": ""}, status=2)
    assert "A/empty.txt (empty: " in capsys.readouterr().err.splitlines()[-1]
