"""One text and one suspect get one number: from every command, under any name, and from an older OUT."""

import shutil

import pytest

import stylo_spark
from stylo_spark import Attributor, Verifier
from stylo_spark.pipelines.run import TABLES
from stylo_spark.saved.stored import StoredRun
from stylo_spark.settings import VerdictSettings
from stylo_spark.stages.fitted import MODEL_VERSION
from tests.corpora import SMALL_SETTINGS, library, prose, rows, tables, write
from tests.stages.staging import two_authors_a_file

AUTHORS = ["Ames", "Brook", "Cole", "Dunn", "Eyre", "Ford", "Gray"]
# Short texts, whose ratios are far from the bounds.
TEXTS = library(AUTHORS, 4, 400) | {
    "questioned/by-brook.txt": prose("Brook", "q", 200),
    "questioned/by-a-stranger.txt": prose("Stranger", 0, 300),
}
ASKED = ["questioned/by-brook.txt", "questioned/by-a-stranger.txt", "Cole/2.txt"]


def run(folder, texts=TEXTS, **options):
    corpus = write(folder / "corpus", texts)
    stylo_spark.run(corpus, folder / "out", methods="whitened", settings=SMALL_SETTINGS, **options)
    return folder / "out"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return run(tmp_path_factory.mktemp("ratios"))


def ratios(out):
    return {
        (text, author): ratio
        for text, author, ratio in rows(out, "SELECT doc_id, author, log10_lr FROM verifications")
    }


def verified(verifier, name, author):
    known = [text for other, text in TEXTS.items() if other.startswith(author) and other != name]
    return verifier.verify(TEXTS[name], known).log10_lr


@pytest.mark.parametrize("name", ASKED)
def test_verify_gives_the_ratio_of_verifications(out, name):
    expected, verifier = (
        {author: ratio for (text, author), ratio in ratios(out).items() if text == name},
        Verifier(out),
    )
    assert len(expected) == 3 and None not in expected.values()
    assert {author: verified(verifier, name, author) for author in expected} == pytest.approx(
        expected, abs=2e-3
    )


@pytest.mark.parametrize("name", ASKED)
def test_the_verdict_is_those_ratios_with_a_prior_and_attribute_agrees(out, name):
    sql = "SELECT best_author, probability, runner_up_probability, stranger_probability FROM verdicts"
    ((best, *chances),) = rows(out, f"{sql} WHERE doc_id = '{name}'")
    new = Attributor(out).attribute(TEXTS[name])
    assert new.best_author == best
    assert [new.probability, new.runner_up_probability, new.stranger_probability] == pytest.approx(
        chances, rel=5e-3
    )

    # The other candidates add their doubles and subjects to the strangers, so this holds only nearly.
    strangers = VerdictSettings().strangers
    prior_odds, ratio = (1 - strangers) / len(AUTHORS) / strangers, 10 ** ratios(out)[name, best]
    if "stranger" in name:
        assert chances[0] / chances[2] <= 1.01 * prior_odds * ratio
    else:
        assert chances[0] / chances[2] == pytest.approx(prior_odds * ratio, rel=0.1)


def test_with_one_suspect_the_odds_are_the_ratio_times_the_prior_odds(out):
    strangers, name = VerdictSettings().strangers, "questioned/by-brook.txt"
    new = Attributor(out).attribute(TEXTS[name], authors=["Brook"])
    assert new.runner_up is None and not (new.reason or "").startswith("too close")
    odds = (1 - strangers) / strangers * 10 ** ratios(out)[name, "Brook"]
    assert new.probability / new.stranger_probability == pytest.approx(odds, rel=0.05)


def test_renaming_files_and_authors_moves_no_ratio(out, tmp_path):
    authors = {name: f"{9 - n} {name}" for n, name in enumerate(AUTHORS)} | {"questioned": "questioned"}
    names = {name: f"{authors[name.split('/')[0]]}/{99 - n}.txt" for n, name in enumerate(TEXTS)}
    renamed = run(tmp_path, {names[name]: text for name, text in TEXTS.items()})
    expected = {(names[text], authors[author]): ratio for (text, author), ratio in ratios(out).items()}
    assert ratios(renamed) == expected


def test_the_results_are_the_same_when_the_authors_are_in_several_files(out, tmp_path, monkeypatch):
    two_authors_a_file(monkeypatch)
    spread = run(tmp_path)
    assert len(list(spread.glob("runs/*/files/authors-*"))) == 4
    answers = set(TABLES) - {"documents"}
    assert tables(spread, answers) == tables(out, answers)
    for name in ASKED:
        assert Attributor(spread).attribute(TEXTS[name]) == Attributor(out).attribute(TEXTS[name])


def test_an_out_with_an_older_model_is_fitted_again_and_serves_as_a_reference(
    out, tmp_path, monkeypatch, caplog
):
    models, verifier, letter = Attributor(out), Verifier(out), prose("Dunn", "letter", 300)
    expected = models.attribute(letter), [verified(verifier, name, "Cole") for name in ASKED]
    old = shutil.copytree(out, tmp_path / "old")
    for file in old.glob("cache/models/*"):
        if file.name.split(".")[1].startswith(("space", "calibration", "population")):
            file.unlink()
    monkeypatch.setattr("stylo_spark.saved.stored.MODEL_VERSION", MODEL_VERSION + 1)
    caplog.set_level("INFO", "stylo_spark")

    verifier = Verifier(old)
    assert "fitted again" in caplog.text
    assert (
        Attributor(old).attribute(letter),
        [verified(verifier, name, "Cole") for name in ASKED],
    ) == expected
    two = run(tmp_path, library(["Ames", "Cole"], 3, 1000), reference=old)
    assert StoredRun(str(two)).state.borrowed
