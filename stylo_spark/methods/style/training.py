"""A sample of a corpus, and the space and the population that are fitted to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stylo_spark.kernels.compiled import F32
from stylo_spark.markers.streams import TOKENS_A_WORD, Streams
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.features.grams import LANGUAGES, Grams, counts_of, vectors_of
from stylo_spark.methods.features.products import Quantised, mixtures
from stylo_spark.methods.features.tally import Features, Rows, stack, sum_by, take
from stylo_spark.methods.style.constants import ENOUGH_WRITERS
from stylo_spark.methods.style.discriminant import discriminants
from stylo_spark.methods.style.genres import GenreProfiles
from stylo_spark.methods.style.loans import Loan
from stylo_spark.methods.style.population import COHORT, Population
from stylo_spark.methods.style.space import FOLDS, Space, word_counts
from stylo_spark.methods.style.whitening import Deviations, Whitening, strongest_axes

STRETCH_WORDS = 60 * 2 ** np.arange(9)  # Each text is tried whole as well.
MOST_STRETCHES, STRETCHES_A_LENGTH = 8000, 3
WHITENED_TEXTS, WHITENED_STRETCHES, GENRE_TEXTS, RATED_TEXTS = 8000, 1000, 1000, 400  # More add nothing.
STRETCH_SHARE = 0.15  # of the variance. Noise averages out over a text, unlike what sets its work apart.
# Under so many works, the axes hold all that a writer's own texts show. Each writer costs a column a marker.
PROLIFIC_WORKS, MOST_PROLIFIC = 48, 256
# A reference's writers differ most by period and genre. So many directions are all but removed for that.
SHARED_DIRECTIONS, SHARED_SCALE = 8, 10


class Sample(NamedTuple):
    """Some texts, in an order that only their content decides. Any first few are a fair sample too."""

    texts: Streams
    work: Rows
    writer: Rows  # numbered as they first come. Where there are no labels, each work stands for a writer.
    fold: Rows
    writers: int  # in the whole corpus


class Stretches(NamedTuple):
    """Parts of the sample's first texts, at several lengths."""

    features: Features
    text: Rows
    length: Rows  # an index into STRETCH_WORDS, or its end for a whole text


@dataclass
class Training:
    """All that a model is fitted to. A worker profiles it once, for all the folds that come its way."""

    sample: Sample
    grams: Grams
    loan: Loan | None
    seed: int

    @cached_property
    def texts(self) -> Features:
        """The sample's vectors, and its counts of words."""
        return self.grams.profile(self.sample.texts, self.grams.compared)

    @cached_property
    def stretches(self) -> Stretches:
        """Texts give them in turn, until there are enough."""
        random, plan = np.random.default_rng(self.seed), list[tuple[int, ...]]()
        each = min(STRETCHES_A_LENGTH, -(-MOST_STRETCHES // len(STRETCH_WORDS) // len(self.sample.work)))
        for text, tokens in enumerate(self.sample.texts.lengths.tolist()):
            plan.append((text, len(STRETCH_WORDS), 0, tokens))
            for length, run in enumerate((TOKENS_A_WORD * STRETCH_WORDS).astype(int).tolist()):
                places = random.permutation(tokens // run)[:each] if 1.5 * run < tokens else ()
                plan += [(text, length, place * run, run) for place in places]
            if len(plan) >= MOST_STRETCHES:
                break
        texts, lengths, starts, runs = np.array(plan).T
        parts = self.sample.texts.stretches(texts, starts, runs)
        return Stretches(self.grams.profile(parts, self.grams.compared), texts, lengths)

    @cached_property
    def lent(self) -> Features:
        """The sums of the writers who come from a reference, if any do."""
        if not self.loan:
            return take(self.texts, np.zeros(0, int))
        return take(self.loan.model.population.members(self.grams), self.loan.members)

    def writers(self, chosen: np.ndarray, most: int) -> tuple[Rows, Features]:
        """Sums the chosen texts of the first writers who have any."""
        names = np.unique(self.sample.writer[chosen])[:most]
        place = np.where(
            chosen & np.isin(self.sample.writer, names), names.searchsorted(self.sample.writer), -1
        )
        return names, sum_by(self.texts, place, len(names))

    def population(self) -> Population:
        """Takes the first writers for the cohort, and then the reference's."""
        lent, writer = len(self.lent[counts_of(WORDS)]), self.sample.writer
        own = self.writers(writer >= 0, COHORT - lent)[1]
        genres: list = [each[:GENRE_TEXTS] for each in (word_counts(self.texts), writer, self._language)]
        if self.loan:
            theirs = self.loan.model.population.genres
            added = theirs.counts, theirs.writer + len(writer), theirs.language
            kept = np.isin(theirs.writer, self.loan.members)
            genres = [np.concatenate([ours, each[kept]]) for ours, each in zip(genres, added, strict=True)]
        members = stack([own, self.lent])
        means = {
            block: members[vectors_of(block)].rates().astype(np.float32).toarray()
            for block in self.grams.vectored
        }
        views = [view for _, view, _ in self.grams.shown]
        shown = self.grams.profile(
            self.sample.texts.take(np.arange(len(self.sample.work))[:RATED_TEXTS]),
            list(map(counts_of, views)),
        )
        return Population(
            writers=self.sample.writers + lent,
            works=int(self._works[self._works > 1].sum()),
            centres={block: each.mean(axis=0) for block, each in means.items()},
            cohort={block: Quantised.of((each - each.mean(axis=0)).T) for block, each in means.items()},
            sizes=np.array([members[family].totals for family in (vectors_of(WORDS), counts_of(WORDS))]),
            genres=GenreProfiles(*genres),
            rates={
                view: 1000 * each.counts.sum(axis=0) / each.totals.sum()
                for view, each in zip(views, shown.values(), strict=True)
            },
        )

    def space(self, fold: int, population: Population, shrinkage: float) -> Space:
        """Fits a space that has seen no label of `fold`."""
        sample, blocks = self.sample, self.grams.blocks
        whitenings = {
            block: Whitening.of(self._centre(block, fold), self._axes(block, fold, shrinkage))
            for block in blocks
        }
        works = self._works
        prolific = np.argsort(-works, kind="stable")[: min(MOST_PROLIFIC, (works >= PROLIFIC_WORKS).sum())]
        weights = [np.zeros((len(each.centre), 0), np.float32) for each in whitenings.values()]
        if len(prolific):
            rows, number = np.flatnonzero(sample.fold != fold), np.full(len(works), -1)
            number[prolific] = np.arange(len(prolific))
            texts = [self.texts[vectors_of(block)] for block in blocks]
            weights = discriminants(texts, list(whitenings.values()), rows, number[sample.writer[rows]])
        return Space(
            whitenings, dict(zip(blocks, map(Quantised.of, weights), strict=True)), {}, population.cohort
        )

    @cached_property
    def _language(self) -> Rows:
        return self.texts[LANGUAGES].counts.argmax(axis=1)

    @cached_property
    def _works(self) -> Rows:
        """How many works each writer has."""
        return np.bincount(np.unique([self.sample.writer, self.sample.work], axis=1)[0])

    def _centre(self, block: str, fold: int) -> F32:
        """Every writer counts alike, or one with most of the text would be the centre, with no direction."""
        texts, lent, writer = self.texts[vectors_of(block)], self.lent[vectors_of(block)], self.sample.writer
        # A writer whom the other folds lack must still count, or with two writers the other would be it.
        seen = self.sample.fold != fold
        rows = np.flatnonzero(seen | ~np.isin(writer, writer[seen]))
        shares = texts.totals[rows] / np.bincount(writer[rows], texts.totals[rows])[writer[rows]]
        sums = mixtures(texts, shares[:, None], rows) + mixtures(
            lent, np.ones((len(lent), 1)), np.arange(len(lent))
        )
        return sums[:, 0] / (shares.sum() + len(lent))

    def _axes(self, block: str, fold: int, shrinkage: float) -> F32:
        sample, (features, text, length) = self.sample, self.stretches
        texts, parts = self.texts[vectors_of(block)], features[vectors_of(block)]
        # With no labels, the longer stretches are all that shows how a writer's works may differ.
        labelled = (sample.fold != FOLDS).any()
        seen = (sample.fold != fold) & labelled
        rows, stretch_share = np.flatnonzero(seen)[:WHITENED_TEXTS], STRETCH_SHARE if labelled else 1
        pieces = np.flatnonzero(seen[text] if labelled else length >= np.quantile(length, 1 / 3))
        pieces = pieces[: WHITENED_STRETCHES * (1 if labelled else 2)]
        within_writers = Deviations(
            texts, rows, sample.writer[rows], texts.totals[rows] / texts.totals.mean()
        )
        within_texts = Deviations(parts, pieces, text[pieces], parts.totals[pieces] / parts.totals.mean())
        share, lent = 1.0, np.zeros((texts.counts.shape[1], 0), np.float32)
        if self.loan:
            share, model = sample.writers / ENOUGH_WRITERS, self.loan.model
            cohort, whitening = (
                model.population.cohort[block].dense()[:, self.loan.members],
                model.space.whitenings[block],
            )
            shared = cohort @ np.linalg.eigh(cohort.T @ cohort).eigenvectors[:, -SHARED_DIRECTIONS:]
            lent = np.hstack([whitening.axes.dense(), SHARED_SCALE * shared]) * np.float32(np.sqrt(1 - share))
        # All but removed too, so that a shared language is no likeness.
        spoken = self._language[:, None] == np.flatnonzero(np.bincount(self._language) > 1)
        means = mixtures(texts, spoken / spoken.sum(axis=0), np.arange(len(texts)))
        lent = np.hstack([lent, SHARED_SCALE * np.diff(means)], dtype=np.float32)
        shares = [(within_writers, share * (1 - stretch_share)), (within_texts, share * stretch_share)]
        return strongest_axes(shares, lent, shrinkage)
