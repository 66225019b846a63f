"""Nothing of the previous run is used again once something that it rests on has changed."""

import logging
import mailbox
import shutil

import pytest

import stylo_spark
from stylo_spark import InputError, edition
from tests.corpora import SMALL_SETTINGS, library, prose, tables, write
from tests.nights import COMPARED

TEXTS = library(["Ames", "Brook"], texts=3, words=400)


def run(corpus, out, reference=None, **settings):
    stylo_spark.run(corpus, out, methods="whitened", reference=reference, settings=SMALL_SETTINGS | settings)
    return tables(out, COMPARED)


def test_a_reference_that_is_run_again_with_other_settings_gives_new_answers(tmp_path):
    others = write(tmp_path / "others", library([f"Other {n}" for n in range(8)], texts=2, words=800))
    corpus, reference = write(tmp_path / "corpus", TEXTS), tmp_path / "reference"
    run(others, reference)
    before = run(corpus, tmp_path / "out", reference)
    run(others, reference, **{"models.vocabulary": 100})
    assert before != run(corpus, tmp_path / "out", reference) == run(corpus, tmp_path / "fresh", reference)


def test_other_code_of_the_same_version_fits_and_searches_afresh(tmp_path, monkeypatch, caplog):
    corpus, settings = write(tmp_path / "corpus", TEXTS), {"models.reference": "none"}
    run(corpus, tmp_path / "out", **settings)
    monkeypatch.setattr(edition, "code_digest", lambda: "edited")
    with caplog.at_level(logging.INFO, "stylo_spark"):
        run(corpus, tmp_path / "out", **settings)
    assert "fit: " in caplog.text and "Searching 36 pairs" in caplog.text
    assert "Nothing has changed" not in caplog.text


def test_the_digest_covers_code_and_data_but_not_what_was_compiled(tmp_path, monkeypatch):
    def digest(files):
        shutil.rmtree(tmp_path / "package", ignore_errors=True)
        monkeypatch.setattr(edition, "files", lambda _: write(tmp_path / "package", files))
        return edition.code_digest.__wrapped__()

    package = {"a.py": "x = 1", "methods/data/english.arrow": "1"}
    assert digest(package) == digest(package | {"methods/__pycache__/a.nbc": "1"})
    assert len({digest(package), *(digest(package | {name: "2"}) for name in package)}) == 3


def write_mbox(path, bodies):
    path.unlink(missing_ok=True)
    box = mailbox.mbox(path)
    for body in bodies:
        box.add(f"From: ames@example.org\nDate: 1 Mar 2020 10:00:00 +0000\n\n{body}")
    box.close()


def test_messages_that_become_rejects_are_refused(tmp_path):
    def night():
        return stylo_spark.run(corpus, tmp_path / "out", methods="kld-words").texts

    corpus, bodies = write(tmp_path / "corpus", TEXTS), [prose("Ames", f"mail {n}", 60) for n in range(3)]
    write_mbox(box := corpus / "Ames/sent, 2020.mbox", [*bodies, ""])
    assert night() == 9
    write_mbox(box, [*bodies[1:], ""])
    assert night() == 8
    write_mbox(box, ["", bodies[2], ""])
    with pytest.raises(InputError, match=r"1 text .* no longer be read, such as .*mbox, message 1 \(empty"):
        night()


def test_a_slack_day_that_becomes_a_reject_is_refused(tmp_path):
    def day(user):
        words = " ".join(prose(user, 0, 60).split())
        return f'[{{"type": "message", "user": "{user}", "text": "{words}", "ts": "1583056800.0"}}]'

    days = {"general/2020-03-01.json": day("U1"), "general/2020-03-02.json": day("U2")}
    stylo_spark.run(corpus := write(tmp_path / "corpus", TEXTS | days), tmp_path / "out", methods="kld-words")
    write(corpus, {"general/2020-03-02.json": day("U2")[:-20]})
    with pytest.raises(InputError, match=r"no longer be read, such as .*2020-03-02.json"):
        stylo_spark.run(corpus, tmp_path / "out", methods="kld-words")
