"""Nights that must not replace a good result, and what must not pass for tonight's."""

import json
import shutil

import pytest

import stylo_spark
from stylo_spark import Attributor, InputError, StyloError
from stylo_spark.stages.fitted import MODEL_VERSION
from stylo_spark.store import files
from tests.corpora import SMALL_SETTINGS, library, prose, rows, write
from tests.nights import put

TEXTS = library(words=400)


def run(corpus, out, **options):
    return stylo_spark.run(corpus, out, methods="kld-words", **options)


def labels_for(folder, names):
    lines = "".join(f"{name},{name.partition('/')[0]}\n" for name in names)
    return write(folder, {"labels.csv": f"path,author\n{lines}"}) / "labels.csv"


@pytest.fixture(scope="module")
def good_night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    run(write(folder / "corpus", TEXTS), folder / "out")
    return folder


@pytest.fixture
def night(good_night, tmp_path):
    """The corpus, back as it was, and an OUT that holds its result."""
    shutil.rmtree(good_night / "corpus")
    return write(good_night / "corpus", TEXTS), shutil.copytree(good_night / "out", tmp_path / "out")


def test_losing_half_the_texts_is_refused_unless_forced(night, job, capsys):
    corpus, out = night
    for file in sorted(corpus.rglob("*.txt"))[9:]:
        file.unlink()
    assert job(corpus, out) == 2
    assert "--force" in capsys.readouterr().err
    assert rows(out, "SELECT count(*) FROM documents") == [(20,)]
    assert job(corpus, out, "--method", "kld-words", "--force") == 0
    assert rows(out, "SELECT count(*) FROM documents") == [(9,)]


@pytest.mark.parametrize(
    ("kept", "message"),
    [(list(TEXTS)[::3], "7 labelled texts, under half"), (list(TEXTS)[3:], "most of the text by Ames")],
)
def test_losing_labels_is_refused(night, tmp_path, kept, message):
    with pytest.raises(InputError, match=message):
        run(*night, labels=labels_for(tmp_path, kept))
    assert rows(night[1], "SELECT count(author) FROM documents") == [(20,)]


def test_a_text_that_can_no_longer_be_read_is_refused(night):
    write(night[0], {"Cole/1.txt": ""})
    with pytest.raises(InputError, match=r"1 text .* no longer be read, such as .*Cole/1.txt \(empty"):
        run(*night)


def test_ordinary_changes_are_not_refused(night):
    corpus, out = night
    (corpus / "Ames").rename(corpus / "Ames, Ada")
    (corpus / "Brook/0.txt").unlink()
    write(corpus, {"Brook/new and empty.txt": "", "Cole/0.txt": prose("Cole", "edited", 400)})
    assert run(corpus, out).texts == 19


def test_rows_that_have_gone_bad_are_refused(tmp_path):
    lines = [json.dumps({"id": name, "author": name[:4], "text": text}) for name, text in TEXTS.items()]
    (corpus := tmp_path / "rows.jsonl").write_text("\n".join([*lines, "{bad"]))
    run(corpus, tmp_path / "out")
    corpus.write_text("\n".join([*lines[1:], "{bad"]))
    assert run(corpus, tmp_path / "out").texts == 19
    corpus.write_text("\n".join([lines[1][:50], *lines[2:], "{bad"]))
    with pytest.raises(InputError, match="no longer be read"):
        run(corpus, tmp_path / "out")


def test_s3_objects_that_are_withheld_or_overwritten(s3, s3_proxy, tmp_path):
    put(corpus := f"{s3.bucket()}/corpus", TEXTS)
    run(corpus, tmp_path)
    put(corpus, listed := {"Cole/1.txt": prose("Cole", "edited", 400)})
    for fault, reason in (("deny", "forbidden"), ("archived", "archived")):
        s3_proxy.script = lambda method, path, headers, fault=fault: fault * path.endswith("/Cole/1.txt")
        with pytest.raises(InputError, match=rf"no longer be read.*\({reason}:"):
            run(corpus, tmp_path)

    def overwrite(method, path, headers):
        if path.endswith("/Cole/1.txt"):
            s3_proxy.script = None
            put(corpus, {"Cole/1.txt": prose("Ames", "other", 777)})

    s3_proxy.script = overwrite
    with pytest.raises(StyloError, match="changed meanwhile"):
        run(corpus, tmp_path)
    put(corpus, listed)
    assert set(run(corpus, tmp_path).table("documents")["words"].to_pylist()) == {400}


def test_a_report_that_fails_takes_the_old_one_away(night, reports, monkeypatch):
    page = run(*night).report
    assert files.stat(page)

    def fail(out):
        raise StyloError("no space left")

    monkeypatch.setattr("stylo_spark.pipelines.start.write_report", fail)
    assert run(*night, refit=True).report is None
    assert not files.stat(page)


def test_models_of_a_later_release_are_refused(night, monkeypatch):
    stylo_spark.run(*night, methods="whitened", settings=SMALL_SETTINGS)
    monkeypatch.setattr("stylo_spark.saved.stored.MODEL_VERSION", MODEL_VERSION - 1)
    with pytest.raises(InputError, match="a later release made the models"):
        Attributor(night[1])
