"""The sample, the stored models and the authors' sums."""

from dataclasses import replace

import numpy as np
import pytest

from stylo_spark.engines.inline import InlineEngine
from stylo_spark.markers.streams import PASSAGE_TOKENS
from stylo_spark.markers.tokens import tokenize
from stylo_spark.markers.views import BLOCKS
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.methods.style.training import Training
from stylo_spark.methods.style.trials import fit_model
from stylo_spark.stages.fit.style import draw_sample, fit_style
from stylo_spark.stages.fitted import Fitted
from stylo_spark.stages.references import NamedReference
from stylo_spark.store.objects import flatten
from tests.corpora import library, prose
from tests.models import population_model
from tests.stages.staging import SETTINGS, TEXTS, WORKS, Staged, two_authors_a_file


def sample_of(staged, labels=True, most=24_000):
    return draw_sample(staged.engine, staged.shared, staged.digests, labels, most)


def spelled(streams):
    tokens = np.array(streams.vocabulary.to_pylist())[streams.tokens]
    return [tuple(each) for each in np.split(tokens, np.cumsum(streams.lengths)[:-1])]


def together(labels):
    return np.equal.outer(labels, labels)


def assert_same(ours, theirs):
    np.testing.assert_equal(
        *({name: np.asarray(array) for name, array in flatten(each, "").items()} for each in (ours, theirs))
    )


def test_a_work_is_in_one_fold_and_only_those_with_no_label_are_in_the_last(staged):
    catalog = staged.catalog
    assert together(catalog.fold)[together(catalog.work)].all()
    assert [name for name, fold in zip(staged.ids, catalog.fold, strict=True) if fold == FOLDS] == [
        name for name in staged.ids if "questioned" in name and name not in WORKS
    ]


@pytest.mark.parametrize("labels", [True, False])
def test_each_sampled_text_has_its_own_writer_work_and_fold(staged, labels):
    catalog, sample = staged.catalog, sample_of(staged, labels)
    number = {tuple(tokenize(TEXTS[name])): n for n, name in enumerate(staged.ids)}
    texts = np.array([number[tokens] for tokens in spelled(sample.texts)])
    writer = (catalog.author if labels else catalog.work)[texts]
    disputed = {staged.ids.index(name) for name in ("Brook/0.txt", "Eyre/0.txt")}
    assert sorted(texts) == sorted(set(catalog.labelled) - disputed if labels else catalog.everything)
    assert (together(sample.writer) == together(writer)).all() and sample.writers == len(set(writer))
    assert (together(sample.work) == together(catalog.work[texts])).all()
    assert (sample.fold == (catalog.fold[texts] if labels else FOLDS)).all()


def test_the_sample_depends_on_no_name_and_no_partitioning(staged, tmp_path):
    names = {
        name: "/".join(part[::-1] if part != "questioned" else part for part in name.split("/"))
        for name in TEXTS
    }
    works = {names[name]: names[work] for name, work in WORKS.items()}
    renamed = Staged(tmp_path, {names[name]: text for name, text in TEXTS.items()}, works, partitions=3)
    ours, theirs = sample_of(staged), sample_of(renamed)
    assert spelled(ours.texts) == spelled(theirs.texts)
    np.testing.assert_equal(ours[1:], theirs[1:])


def test_a_small_sample_keeps_to_its_size_and_is_not_filled_by_one_writer(tmp_path):
    texts = (
        library(["Ames"], 150, 500)
        | library(["Brook", "Cole"], 2, 500)
        | {"Dunn/book.txt": prose("Dunn", 0, 60_000)}
    )
    sample = sample_of(Staged(tmp_path, texts), most=60)
    assert sample.texts.lengths.sum() <= 60 * PASSAGE_TOKENS and len(sample.writer) < len(texts)
    assert sorted(np.bincount(sample.writer))[:-1] == [1, 2, 2]


def test_the_stored_model_is_the_one_that_is_fitted_in_memory(staged):
    fitted = staged.catalog.fitted
    training = Training(sample_of(staged), fitted.grams(), None, SETTINGS.seed)
    assert_same(fitted.style(FOLDS), fit_model(training, SETTINGS.models.shrinkage))


def test_every_folds_model_is_the_same_however_the_folds_are_shared_out(staged, tmp_path):
    fitted = replace(staged.catalog.fitted, prefix=str(tmp_path / "model"))
    assert not fit_style(
        InlineEngine(str(tmp_path), 4), fitted, sample_of(staged), list(BLOCKS), SETTINGS, ()
    )
    for fold in fitted.folds:
        assert_same(fitted.style(fold), staged.catalog.fitted.style(fold))


def test_a_reference_lends_its_markers_and_its_other_writers(tmp_path):
    staged = Staged(tmp_path, library(["Ames", "Writer 1"], 4, 1000))
    fitted, reference = staged.catalog.fitted, NamedReference("It", population_model(), "1")
    assert fit_style(staged.engine, fitted, sample_of(staged), list(BLOCKS), SETTINGS, (), reference)
    assert_same(fitted.grams(), reference.model.grams)
    assert 2 + 6 < fitted.style(FOLDS).population.writers <= 2 + 11


def test_without_labels_there_is_one_model_and_it_is_untried(staged, tmp_path):
    fitted = Fitted(str(tmp_path / "model"), (FOLDS,))
    fit_style(staged.engine, fitted, sample_of(staged, False), list(BLOCKS), SETTINGS, ())
    model = fitted.style(FOLDS)
    assert not model.is_tried and model.population.writers == len(TEXTS) - len(WORKS)


@pytest.mark.parametrize(("partitions", "several_files"), [(1, False), (4, True)])
def test_the_sums_of_authors_and_works_are_those_of_their_texts(
    staged, monkeypatch, partitions, several_files
):
    if several_files:
        two_authors_a_file(monkeypatch)
    question, catalog = staged.question(["whitened", "kld-words"], partitions), staged.catalog
    owned, families = question.owned.value, question.modelled.needs.families
    features = catalog.features(catalog.everything, families)

    def check(sums, members):
        for family, tally in sums.items():
            np.testing.assert_array_equal(
                tally.counts.toarray(), members @ features[family].counts.astype(int)
            )
            np.testing.assert_array_equal(tally.totals, members @ features[family].totals)

    shards = [(numbers, owned.authors.take(numbers, families)) for numbers in owned.authors.numbers()]
    assert [len(numbers) for numbers, _ in shards] == ([2, 2, 2] if several_files else [6])
    for shard, (numbers, sums) in enumerate(shards):
        check(sums, numbers[:, None] == catalog.author)
        assert_same(owned.authors.sides(shard, 1), catalog.fitted.style(1).space.sides(sums))
    check(owned.authors.take(some := np.array([1, 4, 5]), families), some[:, None] == catalog.author)
    check(owned.authors.total(families), catalog.author[None] != NOBODY)
    check(
        owned.works.take(np.arange(owned.works.count), families),
        np.isin([staged.ids], ["Ames/0.txt", "Ames/1.txt"]),
    )

    peers = dict(zip(staged.ids, owned.peers(catalog, catalog.everything).tolist(), strict=True))
    assert [
        peers[name] for name in ("Ames/0.txt", "Eyre/0.txt", "Ford/only.txt", "questioned/Ames-0.txt")
    ] == [3, 4, 0, 0]
