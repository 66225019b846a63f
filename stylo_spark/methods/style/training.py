"""A sample of a corpus, and the space and the population that are fitted to it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from stylo_spark.cores import on_cores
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
from stylo_spark.methods.style.whitening import Deviations, Variation, Whitening

STRETCH_WORDS = 60 * 2 ** np.arange(9)  # Each text is tried whole as well.
MOST_STRETCHES, STRETCHES_A_LENGTH = 8000, 3
TOKENS_A_LENGTH = 2_000_000  # in all its stretches. Long ones would otherwise cost more than the texts do.
KNOWN_WRITERS = 512  # whom the trials take whole
WHITENED_TEXTS, WHITENED_STRETCHES, GENRE_TEXTS, RATED_TEXTS = 8000, 1000, 1000, 400  # More add nothing.
RATED_PASSAGES = 3
STRETCH_SHARE = 0.15  # of the variance. Noise averages out over a text, unlike what sets its work apart.
# Under so many works, the axes hold all that a writer's own texts show. Each writer costs a column a marker.
PROLIFIC_WORKS, MOST_PROLIFIC = 48, 256
# A reference's writers differ most by period and genre. So many directions are all but removed for that.
SHARED_DIRECTIONS, SHARED_SCALE = 8, 10

Part = TypeVar("Part")


class Sample(NamedTuple):
    """Some texts, in an order that only their content decides. Any first few are a fair sample too."""

    texts: Streams
    work: Rows
    writer: Rows  # numbered as they first come. Where there are no labels, each work stands for a writer.
    fold: Rows
    writers: int  # in the whole corpus
    languages: pa.Array  # NULL where it is not known


class Stretches(NamedTuple):
    """Parts of the sample's first texts, at several lengths."""

    features: Features  # of all the sample's texts, and then of the parts
    row: Rows  # in those
    text: Rows
    length: Rows  # an index into STRETCH_WORDS, or its end for a whole text


@dataclass
class Training:
    """All that a model is fitted to. It is profiled once, for all the folds."""

    sample: Sample
    grams: Grams
    loan: Loan | None
    seed: int

    @cached_property
    def texts(self) -> Features:
        """The sample's vectors, and its counts of words."""
        return {family: each.head(len(self.sample.work)) for family, each in self.stretches.features.items()}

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
        whole, (streams, n) = lengths == len(STRETCH_WORDS), (self.sample.texts, len(self.sample.work))
        kept = whole | (random.random(len(runs)) * np.bincount(lengths, runs)[lengths] < TOKENS_A_LENGTH)
        part = kept & ~whole
        wholes = np.array([np.arange(n), np.zeros(n, int), streams.lengths])
        of, *cuts = np.hstack([wholes, [texts[part], starts[part], runs[part]]])
        languages = self.sample.languages.take(pa.array(of, mask=np.arange(len(of)) >= n))
        features = self.grams.profile(streams.stretches(of, *cuts), self.grams.compared, languages)
        return Stretches(
            features, np.where(whole, texts, n + np.cumsum(part) - 1)[kept], texts[kept], lengths[kept]
        )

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
        # Long texts are so much alike in their rates that a few passages of each will do.
        rated = self.sample.texts.take(np.arange(len(writer))[:RATED_TEXTS]).sample(RATED_PASSAGES)[0]
        shown = self.grams.profile(rated, list(map(counts_of, views)))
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

    def spaces(self, folds: Sequence[int], population: Population, shrinkage: float) -> list[Space]:
        """Fits a space for each of the folds, without that fold's labels."""
        blocks, works = self.grams.blocks, self._works
        by_block = [self._whitenings(block, folds, population.cohort[block], shrinkage) for block in blocks]
        prolific = np.argsort(-works, kind="stable")[: min(MOST_PROLIFIC, (works >= PROLIFIC_WORKS).sum())]
        number, texts = np.full(len(works), -1), [self.texts[vectors_of(block)] for block in blocks]
        number[prolific] = np.arange(len(prolific))

        def named(parts: Iterable[Part]) -> dict[str, Part]:
            return dict(zip(blocks, parts, strict=True))

        def space(place: int) -> Space:
            whitenings, members = zip(*(each[place] for each in by_block), strict=True)
            rows = np.flatnonzero(self.sample.fold != folds[place])
            weights = [np.zeros((len(each.centre), 0), np.float32) for each in whitenings]
            if len(prolific):
                weights = discriminants(texts, whitenings, rows, number[self.sample.writer[rows]])
            return Space(
                named(whitenings), named(map(Quantised.of, weights)), {}, named(members), population.cohort
            )

        return on_cores(space, range(len(folds)))

    @cached_property
    def _language(self) -> Rows:
        return self.texts[LANGUAGES].counts.argmax(axis=1)

    @cached_property
    def _works(self) -> Rows:
        """How many works each writer has."""
        return np.bincount(np.unique([self.sample.writer, self.sample.work], axis=1)[0])

    def _whitenings(
        self, block: str, folds: Sequence[int], cohort: Quantised, shrinkage: float
    ) -> list[tuple[Whitening, F32]]:
        """Gives each fold's whitening, and the cohort's coordinates in it."""
        sample, (features, row, text, length) = self.sample, self.stretches
        texts, rows = features[vectors_of(block)], np.arange(len(sample.work))[:WHITENED_TEXTS]
        pieces, stretch_share = np.arange(len(text))[:WHITENED_STRETCHES], STRETCH_SHARE
        if (sample.fold == FOLDS).all():
            # With no labels, the longer stretches are all that shows how a writer's works may differ.
            pieces = np.flatnonzero(length >= np.quantile(length, 1 / 3))[: 2 * WHITENED_STRETCHES]
            rows, stretch_share = rows[:0], 1
        used, share = np.union1d(rows, row[pieces]), sample.writers / ENOUGH_WRITERS if self.loan else 1

        def deviations(some: Rows, group: Rows) -> Deviations:
            return Deviations(used.searchsorted(some), group, texts.totals[some].astype(float))

        variation = Variation(texts, used, self._lent_variation(block, share), shrinkage)
        centres = dict(zip(folds, self._centres(block, folds).T, strict=True))

        def whitening(fold: int) -> tuple[Whitening, F32]:
            # A fold's own stretches need no label, but damping them would flatter its trials.
            seen = (sample.fold != fold) | (fold == FOLDS)
            whole, cut = rows[seen[rows]], pieces[seen[text[pieces]]]
            parts = [
                (deviations(whole, sample.writer[whole]), share * (1 - stretch_share)),
                (deviations(row[cut], text[cut]), share * stretch_share),
            ]
            found = Whitening.of(centres[fold], *variation.strongest_axes(parts))
            return found, (cohort.products(found.axes) @ found.mixing).astype(np.float32)

        return on_cores(whitening, folds)

    def _centres(self, block: str, folds: Sequence[int]) -> F32:
        """Every writer counts alike, or one with most of the text would be the centre, with no direction."""
        texts, lent, writer = self.texts[vectors_of(block)], self.lent[vectors_of(block)], self.sample.writer
        shares = np.zeros((len(texts), len(folds)))
        for own, seen in zip(shares.T, self.sample.fold != np.array(folds)[:, None], strict=True):
            # A writer whom the other folds lack must still count, or with two writers the other would be it.
            rows = np.flatnonzero(seen | ~np.isin(writer, writer[seen]))
            own[rows] = texts.totals[rows] / np.bincount(writer[rows], texts.totals[rows])[writer[rows]]
        sums = mixtures(texts, shares, np.arange(len(texts))) + lent.rates().sum(axis=0)[:, None]
        return sums / (shares.sum(axis=0) + len(lent))

    def _lent_variation(self, block: str, share: float) -> F32:
        """What varies within a writer beyond the sample's own: by language, and as in the reference."""
        # All but removed, so that a shared language is no likeness.
        texts = self.texts[vectors_of(block)]
        spoken = self._language[:, None] == np.flatnonzero(np.bincount(self._language) > 1)
        lent = [SHARED_SCALE * mixtures(texts, np.diff(spoken / spoken.sum(axis=0)), np.arange(len(texts)))]
        if self.loan:
            cohort = self.loan.model.population.cohort[block].dense()[:, self.loan.members]
            shared = cohort @ np.linalg.eigh(cohort.T @ cohort).eigenvectors[:, -SHARED_DIRECTIONS:]
            theirs = self.loan.model.space.whitenings[block].variation(), SHARED_SCALE * shared
            lent += [each * math.sqrt(1 - share) for each in theirs]
        return np.hstack(lent, dtype=np.float32)
