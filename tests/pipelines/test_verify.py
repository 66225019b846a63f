"""One suspect: `verify`, and the same ratios from `run` and `evaluate`."""

import json
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

import stylo_spark
from stylo_spark import InputError, Verifier
from stylo_spark.cli import main
from stylo_spark.pipelines import verify as pipeline
from tests import modern
from tests.corpora import SMALL_SETTINGS, library, prose, rows, write

WRITERS = [f"Writer {n}" for n in range(24)]
HIGHEST = np.log10(1 + len(WRITERS) * (len(WRITERS) - 1))
KNOWN = [prose("Ames", n) for n in range(3)]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    texts = library(WRITERS, 3) | {
        "questioned/q.txt": prose(WRITERS[0], "q"),
        "questioned/note.txt": "A note.",
    }
    stylo_spark.evaluate(
        write(folder / "corpus", texts), folder / "out", methods="whitened", settings=SMALL_SETTINGS
    )
    return folder / "out"


@pytest.fixture(scope="module")
def verifier(reference):
    return Verifier(reference)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["verify", *map(str, arguments)])
    return stop.value.code or 0, capsys.readouterr()


def test_the_ratio_tells_the_author_from_strangers_within_its_bound(verifier):
    own, *others = (verifier.verify(prose(name, "q"), KNOWN) for name in ("Ames", "Brook", "Cole", "Dunn"))
    assert own.same_author and 1 < own.log10_lr <= HIGHEST
    assert all(each.same_author is False and each.score < own.known_score_low for each in others)
    assert (own.words, own.known_words, own.known_texts, own.reason) == (1500, 4500, 3, None)
    for habit in own.evidence_for:
        assert (habit.questioned - habit.reference) * (habit.known - habit.reference) > 0
    word = next(habit for habit in others[0].evidence_against if habit.view == "words")
    assert word.known == pytest.approx(
        " ".join(KNOWN).replace(",", "").replace(".", "").split().count(word.marker) / 4.5, abs=0.01
    )


def test_what_both_sides_share_is_left_out_and_a_copy_counts_once(verifier):
    quoted, plain = prose("Editor", 0, 1200), verifier.verify(prose("Brook", "q"), KNOWN)
    found = verifier.verify(quoted + prose("Brook", "q"), [quoted + KNOWN[0], *KNOWN[1:]])
    assert found.same_author is False and found.shared_words == pytest.approx(1200, abs=60)
    again = verifier.verify(prose("Brook", "q"), [*KNOWN[::-1], KNOWN[0]])
    assert (again.log10_lr, again.known_texts) == (pytest.approx(plain.log10_lr), 3)
    assert verifier.verify(KNOWN[0], KNOWN).reason.startswith("too short: the questioned text has 0 words")


@pytest.mark.parametrize(
    ("questioned", "known"), [(prose("Ames", "q", 40), KNOWN), (KNOWN[0], ["Yes."]), ("", [""])]
)
def test_a_short_side_is_declined_with_a_score(verifier, questioned, known):
    found = verifier.verify(questioned, known)
    assert (found.log10_lr, found.same_author, found.reason[:9]) == (None, None, "too short") and np.isfinite(
        found.score
    )


def test_texts_unlike_the_reference_are_declined(verifier):
    cipher = str.maketrans("aeiout", "uoaiek")
    found = verifier.verify(prose("Brook", 1).translate(cipher), prose("Cole", 1).translate(cipher))
    assert (
        found.log10_lr is None
        and "unlike the reference" in found.reason
        and "stylo-spark run" in found.reason
    )


def test_the_built_in_reference_declines_modern_english():
    for questioned, known in combinations(modern.TEXTS, 2):
        found = Verifier().verify(questioned, known)
        assert found.log10_lr is None and found.reason.startswith("unlike the reference")


def test_every_way_to_give_a_case_has_one_answer_whatever_else_is_in_the_batch(reference, tmp_path, capsys):
    asked = prose("Ames", "q")
    write(tmp_path, {"ames/0.txt": KNOWN[0], "ames/letter.txt": asked, "pan/truth.txt": "A Y"})
    write(tmp_path / "pan", {"A/Known01.txt": KNOWN[0], "A/UNKNOWN.txt": asked})
    write(tmp_path / "pan", {"0/known.txt": prose("Cole", 1), "0/unknown.txt": ""})
    lines = [{"id": 0, "pair": [prose("Dunn", 1), asked]}, {"ID": "A", "Pair": [KNOWN[0], asked]}]
    (tmp_path / "pairs.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)))
    answers = []
    for given in (
        [tmp_path / "ames/letter.txt", "--known", tmp_path / "ames"],
        *(["--cases", tmp_path / name] for name in ("pan", "pairs.jsonl")),
    ):
        status, output = command(capsys, *given, "--reference", reference, "--format", "json")
        answers.append(json.loads(output.out)[-1])
        assert status == 0 and answers[-1].pop("case") in ("A", str(given[0]))
    assert answers[0]["same_author"] and answers[0] == answers[1] == answers[2]

    status, output = command(
        capsys, tmp_path / "ames/letter.txt", "--known", tmp_path / "ames", "--reference", reference
    )
    assert "support for the same author" in " ".join(output.out.split()) and "per 1,000 words" in output.out


@pytest.mark.parametrize("among", ["a reference", "others"])
def test_cases_that_workers_share_have_the_same_answers_in_the_same_order(
    reference, tmp_path, monkeypatch, caplog, among
):
    lines = [{"id": n, "pair": [KNOWN[0], prose(WRITERS[n % 3], n, 700 if n else 5)]} for n in range(7)]
    (cases := tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    others = write(tmp_path / "others", {f"{name}.txt": prose(name, "o") for name in WRITERS[1:]})
    given = {"reference": reference} | ({"others": others} if among == "others" else {})
    alone = stylo_spark.verify(cases=cases, **given)

    monkeypatch.setattr(pipeline, "WORTH_WORKERS", 2 * pipeline.CASE_COST)
    monkeypatch.setattr(pipeline, "WAVE_COST", 3 * pipeline.CASE_COST)
    with caplog.at_level("INFO", "stylo_spark"):
        assert stylo_spark.verify(cases=cases, **given) == alone
    assert sum(message.startswith("verify:") for message in caplog.messages) == 3
    assert [each.case for each in alone] == list("0123456") and any(each.log10_lr for each in alone)

    monkeypatch.setattr(pipeline, "current_process", lambda: SimpleNamespace(daemon=True))
    monkeypatch.delattr(pipeline, "start_engine")
    assert stylo_spark.verify(cases=cases, **given) == alone


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"cases/A/known.txt": "a"}, "1 known and 0 unknown"),
        ({"cases/A/notes.txt": "a"}, "has no cases"),
        ({"cases": '{"id": 1, "pair": "ab"}'}, "line 1: it must be JSON"),
        ({"cases": "\n"}, "has no cases"),
    ],
)
def test_a_wrong_case_is_refused(reference, tmp_path, texts, message):
    with pytest.raises(InputError, match=message):
        stylo_spark.verify(cases=write(tmp_path, texts) / "cases", reference=reference)


def test_a_side_that_is_missing_is_refused(capsys):
    status, output = command(capsys, "letter.txt")
    assert status == 2 and "--known" in output.err


def test_a_run_weighs_each_text_against_its_author_and_its_leading_candidates(reference):
    sql = "SELECT author, log10_lr, accepted FROM verifications WHERE doc_id = '{}' ORDER BY score DESC"
    for text, claims in (("Writer 3/0.txt", 3), ("questioned/q.txt", 3)):
        (author, ratio, accepted), *others = rows(reference, sql.format(text))
        assert (author, accepted, len(others) + 1) == (
            "Writer 3" if "3" in text else WRITERS[0],
            True,
            claims,
        )
        assert np.log10(len(WRITERS)) < ratio <= HIGHEST and not any(each[2] for each in others)
    assert {row[1:] for row in rows(reference, sql.format("questioned/note.txt"))} == {(None, None)}
    figures = dict(rows(reference, "SELECT metric, value FROM metrics WHERE task = 'verification'"))
    assert figures["auc"] > 0.99 and figures["eer"] < 0.03 and 0 < figures["cllr"] < 0.2
