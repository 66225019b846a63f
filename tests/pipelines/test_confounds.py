"""A shared subject, a shared disclaimer and a language that few write must not pass for a shared hand."""

import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import stylo_spark
from stylo_spark.methods.answers.evidence import marker_names
from stylo_spark.saved.stored import StoredRun
from tests.corpora import COMMON, SMALL_SETTINGS, WORDS, library, prose, rows, write

FRENCH = """le la les de des un une et est que qui dans pour pas avec elle nous vous mais comme tout cette
leur être avait toujours maison temps jamais encore faire bien plus très chez depuis beaucoup personne"""
WRITERS = [f"Writer {n}" for n in range(12)]


def french(seed):
    return " ".join(random.Random(seed).choices(FRENCH.split(), k=800))


def on_subject(author, seed, subject):
    """One word in eight is from a subject of twelve words."""
    chance, terms = random.Random(f"{author} {seed}"), random.Random(f"subject {subject}")
    terms = ["".join(terms.choices("bcdfglmnprstaeiou", k=7)) for _ in range(12)]
    return " ".join(
        chance.choice(terms) if chance.random() < 1 / 8 else word
        for word in prose(author, seed, 500).split(" ")
    )


def run(folder, texts, **settings):
    corpus = write(folder / "corpus", texts)
    return stylo_spark.run(corpus, folder / "out", methods="whitened", settings=SMALL_SETTINGS | settings).out


def test_the_only_writer_of_a_language_is_not_named_for_every_text_in_it(tmp_path):
    texts = library(WRITERS[:6], 4, 800) | {f"Dupont/{n}.txt": french(n) for n in range(4)}
    out = run(tmp_path, texts | {"questioned/fr.txt": french(9), "questioned/en.txt": prose(WRITERS[0], 9)})
    assert dict(rows(out, "SELECT language, count(*) FROM documents GROUP BY 1")) == {"en": 25, "fr": 5}
    asked = "SELECT best_author, author, probability FROM verdicts WHERE known_author IS NULL ORDER BY doc_id"
    english, other = rows(out, asked)
    assert english[:2] == (WRITERS[0], WRITERS[0])
    assert other[:2] == ("Dupont", None) and other[2] <= 0.5
    assert rows(out, "SELECT log10_lr FROM verifications WHERE doc_id = 'questioned/fr.txt'") == [(None,)] * 3


def test_a_stranger_on_the_suspects_subject_is_not_taken_for_them(tmp_path):
    # Each subject has three texts, by three writers.
    texts = {
        f"{author}/{n}.txt": on_subject(author, n, (8 * number + n) % 32)
        for number, author in enumerate(WRITERS)
        for n in range(8)
    }
    verifier = stylo_spark.Verifier(out := run(tmp_path, texts, **{"models.vocabulary": 3000}))
    known = [on_subject("Suspect", n, 3) for n in range(4)]
    strangers = [verifier.verify(on_subject(f"Other {n}", 0, 3), known) for n in range(8)]
    assert max(each.log10_lr or 0 for each in strangers) < 1
    assert verifier.verify(on_subject("Suspect", 9, 4), known).log10_lr > 1
    assert verifier.verify(on_subject("Suspect", 9, 3), known).same_author is not False
    names = pa.table(marker_names(StoredRun(out).fitted.grams())).filter(pc.field("view") == "words")
    marked = set(names.filter(names["subject"])["marker"].to_pylist())
    terms = {word for word in known[0].split() if word.isalpha()} - set(WORDS)
    assert len(terms) == 12 and terms <= marked and marked.isdisjoint(COMMON)


@pytest.mark.parametrize("others", [["Ames"], ["Ames", "Brook"]])
def test_a_short_disclaimer_counts_for_nobody(tmp_path, others):
    disclaimer = " " + prose("Lawyer", 0, 60)
    texts = {
        name: text + disclaimer * (name.split("/")[0] in others) for name, text in library(words=300).items()
    }
    out = run(tmp_path, texts | {"questioned/mail.txt": prose("Cole", 9, 200) + disclaimer})
    left_out = dict(rows(out, "SELECT doc_id, shared_words FROM documents WHERE shared_words > 0"))
    assert len(left_out) == 1 + 5 * len(others) and all(45 <= words <= 70 for words in left_out.values())
    assert rows(out, "SELECT best_author FROM verdicts WHERE known_author IS NULL") == [("Cole",)]
