"""What each release stored must open whole, answer `attribute`, give a report and take another night."""

import json
import tarfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pytest
from deltalake import Schema

import stylo_spark
from stylo_spark.report import write_report
from stylo_spark.store.damage import check
from stylo_spark.store.manifest import read_manifest
from stylo_spark.store.pruning import prune
from stylo_spark.store.results import committed
from stylo_spark.store.tables import SCHEMAS
from tests.corpora import prose, rows, tables, write
from tests.delta_reader import delta_table, delta_tables
from tests.store.commits import begin

SETTINGS = {"models.vocabulary": 60, "search.top": 3, "paragraphs.fits": 5}
SHOWN = [name for name in SCHEMAS if name != "runs"]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.tar.xz")), ids=lambda path: path.name[:-7])
def frozen(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def contents(out):
    return {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}


def has_every_column(out):
    return all(delta_table(out, name).schema() == Schema.from_arrow(SCHEMAS[name]) for name in SCHEMAS)


def test_its_four_authors_are_too_few_for_a_reference(frozen):
    with pytest.raises(stylo_spark.InputError, match=r"cannot be a reference.* by 5 authors or more"):
        stylo_spark.Verifier(frozen / "out")


def test_it_gives_a_case_unless_it_has_no_words_in_order(frozen, request):
    case = partial(write_report, frozen / "out", frozen / "case.html", text="Ames/0.txt")
    if "format-1" in request.node.name:
        with pytest.raises(stylo_spark.InputError, match="no words in order"):
            case()
    else:
        assert "support for the view that Ames wrote it" in Path(case()).read_text()


def test_it_opens_whole_and_answers(frozen):
    out, expected = frozen / "out", json.loads((frozen / "expected.json").read_text())
    assert {name: len(found) for name, found in tables(out, expected["rows"].keys() - {"runs"}).items()} | {
        "runs": rows(out, "SELECT count(*) FROM runs")[0][0]
    } == expected["rows"]
    assert check(str(out))[1] == []
    before, models = contents(out), stylo_spark.Attributor(out)
    (verdict,) = models.attribute_file(frozen / "letter.txt")
    # Up to format 2, the model of style is fitted again, so the probabilities are new.
    (then,) = expected["letter"]
    assert asdict(verdict).keys() >= then.keys() and 0.5 < verdict.probability < 1
    assert (verdict.best_author, verdict.words) == (then["best_author"], then["words"])
    # A copy is held out, which takes the stored counts.
    copy = models.attribute((frozen / "corpus/Dunn/0.txt").read_text())
    assert rows(out, "SELECT best_author FROM verdicts WHERE doc_id = 'Dunn/0.txt'") == [(copy.best_author,)]
    assert contents(out) == before
    assert committed(str(out), "run").table("verdicts").column_names == SCHEMAS["verdicts"].names
    page = Path(write_report(out)).read_text()
    assert "questioned/a.txt" in page and "questioned/joint.txt" in page


def test_it_takes_another_night(frozen):
    out, corpus = frozen / "out", frozen / "corpus"
    # Release 0.1.0 counted Cole's copy twice in his model, so only his distances may move.
    own = "SELECT method, doc_id, distance FROM candidates WHERE author = doc_id[:-7] AND author != 'Cole'"
    kld = "method LIKE 'kld%'"
    names = [
        f"({own} AND {kld})",
        "(SELECT doc_id, best_author FROM verdicts)",
        f"(FROM neighbours WHERE {kld})",
    ]
    before, released = tables(out, names), committed(str(out), "run").run_id
    stylo_spark.run(corpus, out, settings=SETTINGS)
    for name, found in tables(out, names).items():
        assert found and found == [pytest.approx(row, abs=1e-5) for row in before[name]]
    assert rows(out, "FROM changes WHERE best_author IS DISTINCT FROM previous_best_author") == []
    assert rows(out, "SELECT count(*) - count(closed_probability) FROM verdicts") == [(0,)]
    # What the release's other commands gave is in the Delta tables too, and stays there through a prune.
    prune(str(out), keep=1, grace_days=0)
    assert delta_tables(out, SHOWN) == tables(out, SHOWN) and rows(out, "FROM paragraphs")
    assert has_every_column(out) and check(str(out))[1] == []

    write(corpus, {"questioned/b.txt": prose("Brook", "b")})
    stylo_spark.coauthors(
        corpus, out, questioned=frozen / "joint.txt", authors="Cole,Dunn", settings=SETTINGS
    )
    stylo_spark.evaluate(corpus, out, settings=SETTINGS)
    prune(str(out), keep=1, grace_days=0)
    stylo_spark.run(corpus, out, settings=SETTINGS)
    assert rows(out, "SELECT doc_id, change, best_author FROM changes") == [
        ("questioned/b.txt", "added", "Brook")
    ]
    assert not list(out.glob(f"**/{released}"))


def test_another_command_may_be_the_first_to_commit(frozen):
    """The Delta tables then show the release's own files of `run`, which may lack columns."""
    out = frozen / "out"
    before, released = tables(out, SHOWN), read_manifest(str(out)).results
    for _ in range(2):
        with begin(str(out), "evaluate-paragraphs") as run:
            run.commit(tables=[], texts=0, texts_counted=0)
        prune(str(out), keep=1, grace_days=0)
    assert delta_tables(out, SHOWN) == tables(out, SHOWN) == before and has_every_column(out)
    assert {folder.name for folder in out.glob("tables/verdicts/2*")} <= set(released.values())
    assert check(str(out))[1] == []
