"""A text that leaves the corpus leaves OUT, and the cache does not fill up with small files."""

import hashlib
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stylo_spark
from stylo_spark.stages.fitted import Fitted
from stylo_spark.store.cache import key_of
from stylo_spark.store.damage import check
from stylo_spark.store.pruning import prune
from tests.corpora import SMALL_SETTINGS, library, prose, rows, tables, write
from tests.delta_reader import delta_tables
from tests.nights import COMPARED, counted

SETTINGS = SMALL_SETTINGS | {"paragraphs.fits": 5}
METHODS = ["whitened", "kld-words"]


def secret(author):
    return prose(author, "secret", 2600).replace(" the ", " quillfeather ")


def contents(file):
    if file.suffix == ".parquet":
        return repr(pq.read_table(file).to_pydict())
    if file.suffix == ".arrow":
        # The numbers are millions, and could show none of the traces.
        columns = pa.ipc.open_file(file).read_all().columns
        return repr([each.to_pylist() for each in columns if re.search("string|binary", str(each.type))])
    return file.read_text()


def holders(out, text):
    key = key_of(text)
    traces = "quillfeather", "confidential", hashlib.sha256(text.encode()).hexdigest(), repr(key)[2:-1]
    found = {file: contents(file) for file in out.rglob("*") if file.is_file()}
    return [str(file.relative_to(out)) for file, data in found.items() if any(map(data.__contains__, traces))]


def run(corpus, out, **options):
    return stylo_spark.run(corpus, out, methods=METHODS, settings=SETTINGS, **options)


@pytest.mark.parametrize(("folder", "vocabulary"), [("Ames", 100), ("questioned", 1500)])
def test_two_runs_and_a_prune_erase_a_removed_text(tmp_path, monkeypatch, folder, vocabulary):
    """The models have the text's own word, so they cannot be kept."""
    monkeypatch.setitem(SETTINGS, "models.vocabulary", vocabulary)
    text, out = secret("Ames"), tmp_path / "out"
    texts = library(texts=8, words=1100) | {f"{folder}/confidential.txt": text}
    joint = {"questioned/joint.txt": prose("Ames", 9) + "\n" + prose("Brook", 9)}
    corpus = write(tmp_path / "corpus", texts | joint)
    run(corpus, out)
    stylo_spark.evaluate(corpus, out, methods="kld-words", settings=SETTINGS)
    stylo_spark.coauthors(corpus, out, methods="chain", authors="Ames,Brook", settings=SETTINGS)
    kept = [
        "(FROM paragraphs WHERE doc_id = 'questioned/joint.txt')",
        "(FROM texts WHERE doc_id LIKE '%joint%')",
    ]
    before = tables(out, kept)
    places = {path.split("/")[1] for path in holders(out, text)}
    assert places >= {"counts", "reads", "tagwords", "models"}

    (corpus / folder / "confidential.txt").unlink()
    run(corpus, out)
    assert rows(out, "FROM documents WHERE doc_id LIKE '%confidential%'") == []
    assert rows(out, "SELECT DISTINCT doc_id FROM shares") == [("questioned/joint.txt",)]
    run(corpus, out)
    prune(str(out), keep=1, grace_days=0)
    assert holders(out, text) == []
    assert delta_tables(out, ["texts", "documents"]) == tables(out, ["texts", "documents"])
    assert tables(out, kept) == before and check(str(out))[1] == []
    # Its figures hold for as long as the labelled texts are the same.
    assert bool(rows(out, "FROM false_matches")) == (folder == "questioned")

    run(corpus, out, refit=True)
    assert counted(out)[-1] == 0
    run(corpus, tmp_path / "fresh")
    same = ["verdicts", "neighbours", "markers", "documents"]
    assert tables(out, same) == tables(tmp_path / "fresh", same)
    stylo_spark.evaluate(corpus, out, methods="kld-words", settings=SETTINGS)


def spelled(out):
    """Every symbol and n-gram of the stored models. Their keys are numbers, which `holders` cannot read."""
    found = set()
    for file in out.glob("cache/models/*.grams.arrow"):
        for markers in Fitted(str(file).removesuffix(".grams.arrow")).grams().views.values():
            found.update(markers.alphabet.to_pylist(), markers.names)
    return found


@pytest.mark.parametrize(
    ("word", "every", "trace"),
    [("Quillfeather", 20, "uill"), ("Жук", 700, "жук"), ("Quillfeather", 9999, None)],
    ids=["a common word", "a rare word", "a word of one passage"],
)
def test_no_model_keeps_a_word_or_a_piece_of_a_word_of_a_removed_text(tmp_path, word, every, trace):
    """The models would be kept however much changed. Only their markers can call for new ones."""
    settings = {"models.vocabulary": 100 if every == 20 else 700, "models.refit_share": 9}
    words = prose("Ames", "secret", 2600).split(" ")
    words[::every] = [word] * len(words[::every])
    texts = library(("Ames", "Brook"), 3, 100) | {"Ames/confidential.txt": " ".join(words)}
    corpus, out = write(tmp_path / "corpus", texts), tmp_path / "out"

    def traces():
        stylo_spark.run(corpus, out, methods="whitened", settings=settings, force=True)
        prune(str(out), keep=1, grace_days=0)
        return [each for each in spelled(out) if (trace or "uillf") in each or word.lower() in each]

    assert bool(traces()) == bool(trace)
    (corpus / "Ames/confidential.txt").unlink()
    traces()
    assert traces() == []


def test_a_removed_row_is_erased_from_the_tags_and_mended_rejects_are_not_shown(tmp_path):
    texts = library(("Ames", "Brook"), 3) | {"Ames/confidential": (text := secret("Ames"))}
    lines = [
        json.dumps({"id": name, "author": name.split("/")[0], "text": each}) for name, each in texts.items()
    ]
    joint = write(tmp_path, {"joint.txt": prose("Ames", 9) + "\n" + prose("Brook", 9)}) / "joint.txt"
    corpus, out = tmp_path / "rows.jsonl", tmp_path / "out"
    for night in (lines, [*lines[:-1], "{bad"]):
        corpus.write_text("\n".join(night))
        stylo_spark.coauthors(corpus, out, questioned=joint, methods="chain", settings=SETTINGS)
    prune(str(out), keep=1, grace_days=0)
    assert holders(out, text) == [] and counted(out) == [8, 0] and len(rows(out, "FROM rejects")) == 1

    corpus.write_text("\n".join(lines[:-1]))
    run(corpus, out)
    assert rows(out, "FROM rejects") == []
    assert rows(out, "SELECT count(*) FROM documents JOIN texts USING (doc_id)") == [(1,)]


def test_small_files_do_not_pile_up(tmp_path, monkeypatch):
    for module in ("nights.compact", "ingest.reads"):
        monkeypatch.setattr(f"stylo_spark.stages.{module}.MOST_SMALL", 2)
    corpus, out = write(tmp_path / "corpus", library(texts=12)), tmp_path / "out"
    first = sum(path.startswith("counts/") for path in run(corpus, out).keeps)
    for night in range(7):
        run(write(corpus, {f"questioned/{night}.txt": prose("Ames", f"night {night}", 150)}), out)
    prune(str(out), keep=1, grace_days=0)
    assert counted(out) == [48] + [1] * 7
    shards = len(list(out.glob("cache/counts/*/*.index.arrow")))
    assert shards <= first + 3
    assert len(list(out.glob("cache/reads/*/*"))) <= 3
    assert len(list(out.glob("cache/models/*.profile-*"))) == shards
    before = tables(out, COMPARED)
    run(corpus, out)
    assert tables(out, COMPARED) == before
