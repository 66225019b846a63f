"""One run, checked against the formulas worked from its own tables."""

import hashlib
import json
import re
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stylo_spark import Attributor
from stylo_spark.cli import main
from stylo_spark.methods.distances.kld import MIXTURE
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.pipelines.run import TABLES
from tests import reference
from tests.corpora import library, prose, rows, tables, write

TEXTS = library() | {
    "questioned/by-brook.txt": prose("Brook", "q"),
    "questioned/by-a-stranger.txt": prose("Stranger", 1),
    "questioned/note.txt": prose("Ames", "q", 30),
    "questioned/greek.txt": "Ἐν ἀρχῇ ἦν ὁ λόγος, καὶ ὁ λόγος ἦν πρὸς τὸν θεόν. " * 60,
    "Dunn/really-cole.txt": prose("Cole", "misfiled"),
    "Ames/empty.txt": "",
    "Ames/numbers.txt": "1 2 3",
}
MU = 1000 * 10**0.5


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("corpus"), TEXTS)
    works = {"Ames/0.txt": "Saga", "Ames/1.txt": "Saga", "Brook/0.txt": "Saga"}
    lines = [
        f"{name},{name.split('/')[0]},{works.get(name, '')}" for name in TEXTS if "questioned" not in name
    ]
    (folder / "labels.csv").write_text("\n".join(["path,author,work", *lines]))
    return folder


@pytest.fixture(scope="module")
def out(job, corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert job(corpus, out, "--labels", corpus / "labels.csv") == 0
    return out


def formulas(out, smooth):
    counts, background = defaultdict(Counter), defaultdict(dict)
    for doc_id, family, marker, count in rows(out, "FROM markers"):
        counts[doc_id, family][marker] = count
    for family, marker, probability in rows(out, "FROM background"):
        background[family][marker] = probability

    def distance(method, query, texts):
        weights = MIXTURE if method == "kld-mixed" else {method.removeprefix("kld-"): 1}
        total = 0
        for family, weight in weights.items():
            model = sum((counts[text, family] for text in texts), Counter())
            total += weight * reference.divergence(
                counts[query, family], model, background[family], MU, smooth
            )
        return total

    return distance


def check_kld(out, smooth, methods, queries):
    distance = formulas(out, smooth)
    documents = {
        doc_id: (author, (author, work))
        for doc_id, author, work in rows(out, "SELECT doc_id, author, work FROM documents")
    }
    for method in methods:
        for query in queries:
            others = {
                text: author for text, (author, work) in documents.items() if work != documents[query][1]
            }
            where = f"WHERE method = '{method}' AND doc_id = '{query}'"
            expected = sorted((distance(method, query, [text]), text) for text in others)
            found = rows(out, f"SELECT distance, neighbour_id FROM neighbours {where} ORDER BY rank")
            assert found == [(pytest.approx(value, abs=1e-9), text) for value, text in expected[:10]]

            by = {
                author: [text for text in others if others[text] == author]
                for author in set(others.values()) - {None}
            }
            models = sorted((distance(method, query, texts), author) for author, texts in by.items())
            found = rows(out, f"SELECT distance, author FROM candidates {where} ORDER BY rank")
            assert found == [(pytest.approx(value, abs=1e-9), author) for value, author in models]

            tests = rows(out, f"SELECT author, score, accepted FROM verifications {where}")
            assert {row[0] for row in tests} == {author for _, author in models[:3]} | {
                documents[query][0]
            } - {None}
            for author, score, accepted in tests:
                rest = [text for text in others if others[text] not in (author, None)]
                assert score == pytest.approx(
                    distance(method, query, rest) - distance(method, query, by[author]), abs=1e-9
                )
                assert accepted == (score > 0)


def test_every_input_is_a_document_or_a_reject(out, corpus):
    assert rows(out, "SELECT source, reason FROM rejects ORDER BY 1") == [
        (str(corpus / name), "empty") for name in ("Ames/empty.txt", "Ames/numbers.txt")
    ]
    assert {row[0]: row[1:] for row in rows(out, "SELECT doc_id, words, sha256 FROM documents")} == {
        name: (len(reference.words(text)), hashlib.sha256(text.encode()).hexdigest())
        for name, text in TEXTS.items()
        if reference.words(text)
    }


def test_markers_are_the_references(out):
    for family, expected in reference.markers(reference.words(TEXTS["Cole/3.txt"])).items():
        assert (
            dict(
                rows(
                    out,
                    f"SELECT marker, count FROM markers WHERE doc_id = 'Cole/3.txt' AND family = '{family}'",
                )
            )
            == expected
        )
    assert rows(out, "SELECT DISTINCT round(sum(probability), 9) FROM background GROUP BY family") == [(1,)]


def test_kld_tables_follow_the_formulas_with_works_held_out(out):
    methods = [name for name in METHODS if name.startswith("kld")]
    check_kld(
        out, False, methods, ["Ames/0.txt", "Brook/0.txt", "questioned/by-brook.txt", "questioned/greek.txt"]
    )


def test_the_papers_settings_smooth_the_query(job, corpus, tmp_path, pytestconfig):
    assert job(corpus, tmp_path, "--config", pytestconfig.rootpath / "conf/paper.toml") == 0
    check_kld(tmp_path, True, ["kld-words", "kld-mixed"], ["Ames/0.txt"])
    assert rows(tmp_path, "SELECT count(DISTINCT method) FROM neighbours") == [(4,)]


def test_votes_come_from_the_five_nearest_labelled_texts(out):
    assert rows(out, "SELECT count(*), count(DISTINCT method) FROM votes") == [(25 * 7, 7)]
    assert rows(
        out, "SELECT DISTINCT author, confidence FROM votes WHERE doc_id = 'questioned/by-brook.txt'"
    ) == [("Brook", "high")]


def test_verdicts_name_decline_and_doubt_labels(out):
    verdicts = {
        row[0]: row[1:]
        for row in rows(out, "SELECT doc_id, author, split_part(reason, ':', 1) FROM verdicts")
    }
    assert len(verdicts) == 25
    assert verdicts["questioned/by-brook.txt"] == ("Brook", None)
    assert verdicts["questioned/by-a-stranger.txt"] == (None, "no candidate fits")
    assert verdicts["questioned/greek.txt"] == (None, "another kind of text")
    assert verdicts["questioned/note.txt"] == (None, "too short")
    assert rows(out, "FROM verdicts WHERE best_author IS NULL OR probability NOT BETWEEN 0 AND 1") == []
    assert rows(out, "SELECT doc_id, author FROM verdicts WHERE label_suspect") == [
        ("Dunn/really-cole.txt", "Cole")
    ]


def test_evidence_gives_true_rates_with_the_work_held_out(out):
    sql = "SELECT marker, best_author, runner_up, weight, text_rate, best_rate, runner_up_rate, view"
    evidence = rows(out, f"{sql} FROM evidence WHERE doc_id = 'Ames/0.txt' ORDER BY rank")

    def rate(marker, names):
        words = reference.words(text := " ".join(TEXTS[name] for name in names))
        letters = "_" + "_".join(text.split())
        count = (
            words.count(marker) if view == "words" else len(re.findall(f"(?={re.escape(marker)})", letters))
        )
        # No n-gram runs from one passage into the next.
        return pytest.approx(1000 * count / len(words), rel=1e-6 if view == "words" else 0.05)

    assert len(evidence) == 10
    assert [row[3] for row in evidence] == sorted((row[3] for row in evidence), reverse=True)
    for marker, best, rival, weight, *rates, view in evidence:
        if view not in ("words", "characters"):
            continue
        theirs = [name for name in TEXTS if name.startswith(rival)]
        assert rates == [
            rate(marker, ["Ames/0.txt"]),
            rate(marker, ["Ames/2.txt", "Ames/3.txt", "Ames/4.txt"]),
            rate(marker, theirs),
        ]
        assert best == "Ames"
        assert weight > 0
        assert abs(rates[0] - rates[1]) < abs(rates[0] - rates[2])


@pytest.mark.parametrize("partitions", [1, 7])
def test_partitioning_changes_not_one_bit(job, corpus, out, tmp_path, partitions):
    assert (
        job(corpus, tmp_path, "--labels", corpus / "labels.csv", "--set", f"spark.partitions={partitions}")
        == 0
    )
    assert tables(tmp_path, TABLES) == tables(out, TABLES)


def test_rows_split_across_tasks_give_what_files_give(job, out, tmp_path):
    about = rows(out, "SELECT doc_id, author, work FROM documents ORDER BY hash(doc_id)")
    records = [
        {"id": name, "author": author, "work": work, "text": TEXTS[name]} for name, author, work in about
    ]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text("\n".join(map(json.dumps, records[:12])))
    pq.write_table(pa.Table.from_pylist(records[12:]), tmp_path / "in/b.parquet", row_group_size=4)
    assert job(tmp_path / "in", tmp_path / "out", "--set", "input.part_mb=0.02") == 0
    same = ["markers", "neighbours", "candidates", "verdicts"]
    assert tables(tmp_path / "out", same) == tables(out, same)


def test_stored_models_give_the_runs_verdicts_without_spark(out, corpus, capsys):
    sql = (
        "SELECT doc_id, best_author, probability, author, reason FROM verdicts "
        "WHERE known_author IS NULL ORDER BY 1"
    )
    expected = rows(out, sql)
    with pytest.raises(SystemExit, match="0"):
        main(
            ["attribute", *(str(corpus / row[0]) for row in expected), "--from", str(out), "--format", "json"]
        )
    found = json.loads(capsys.readouterr().out)
    assert [(row["best_author"], row["probability"], row["author"], row["reason"]) for row in found] == [
        (best, pytest.approx(chance), author, reason) for _, best, chance, author, reason in expected
    ]
    models = Attributor(out)
    assert models.attribute(TEXTS["questioned/by-brook.txt"], authors=["ames", "Cole"]).author is None
    assert (
        models.attribute(TEXTS["questioned/by-a-stranger.txt"], authors=["Dunn"], closed=True).author
        == "Dunn"
    )
    assert models.attribute("").reason.startswith("too short")


def test_the_summary_reads_well(reports, job, corpus, tmp_path, capsys):
    assert job(corpus, tmp_path, "--method", "whitened") == 0
    printed = capsys.readouterr()
    assert "Found 25 texts by 4 authors (labels from folder names)" in printed.err
    lines = [line.split() for line in printed.out.splitlines()]
    assert ["questioned/by-brook.txt", "Brook", "Brook"] in [line[:3] for line in lines]
    assert ["Dunn/really-cole.txt", "Dunn", "Cole"] in [line[:3] for line in lines]
    for expected in (
        "held out",
        "3 inputs rejected",
        f"Tables: {tmp_path}",
        f"Report: {tmp_path}/report.html",
    ):
        assert expected in printed.out
