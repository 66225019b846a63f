"""`chain`: a classifier scores each paragraph, held-out works calibrate it, and neighbours smooth it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert

from stylo_spark.methods.paragraphs.attribution import Attribution, WindowScores, held_out_metrics
from stylo_spark.methods.paragraphs.classifier import Classifier, ParagraphFeatures, held_out_scores
from stylo_spark.methods.paragraphs.contests import ContestResult, contests_of, cross_table
from stylo_spark.methods.paragraphs.markov import ParagraphScores, segment
from stylo_spark.methods.paragraphs.method import Language, ParagraphMethod
from stylo_spark.methods.paragraphs.review import Review
from stylo_spark.methods.paragraphs.rows import Array, Paragraphs, Solo, folds_by_work
from stylo_spark.methods.style.model import StyleModel

FOLDS = 5
# Among novelists' works, biases vary about this much. It counts as four works of the user's.
USUAL_BIAS_VARIANCE, USUAL_BIAS_WORKS = 0.12, 4
# How much of an author's lead inside their only work carries over to another.
CARRIED_OVER = 0.45
LEAST_LEAD = 0.1  # of each author over the others, in deviations of the noise
# On spliced texts the model's own intervals held the true share only 3 times in 4. They are widened by the
# standard error that a further 6% of paragraphs, misplaced at random, would bring.
MARGIN = 0.25
# A score's signal grows, and its noise shrinks, as these powers of a paragraph's length, up to the longest.
SIGNAL_POWER, NOISE_POWER = 0.4, 0.1
ORDINARY_WORDS, LONGEST_WORDS = 50, 400
NOISIEST_LENGTH = 0.1  # of an ordinary paragraph's: shorter ones are no noisier
LEAST_VARIANCE = 0.1  # of the mean: with few paragraphs, an axis of the noise can be narrow by chance


@dataclass(frozen=True)
class ScoreCalibration:
    projection: Array  # (n_authors, n_authors - 1): makes the noise in scores standard normal
    centres: Array  # (n_authors, n_authors - 1)
    bias_variance: float

    @classmethod
    def fit(
        cls, across: Array, within: Array, author: Array, work: Array, words: Array
    ) -> "ScoreCalibration":
        """Fits it to scores with each work held out (`across`), and with only a part of it (`within`)."""
        n_authors = across.shape[1]
        _, first_row, work = np.unique(work, return_index=True, return_inverse=True)
        strengths, steadiness = _by_length(words)
        seen = np.bincount(work, strengths**2) + 1e-9

        def means_of_works(scores: Array) -> Array:
            sums = [np.bincount(work, column * strengths * steadiness) for column in scores.T]
            return np.column_stack(sums) / seen[:, None]

        across_means, within_means = means_of_works(across), means_of_works(within)
        basis = helmert(n_authors).T
        noise = (within * steadiness[:, None] - strengths[:, None] * within_means[work]) @ basis
        variances, axes = np.linalg.eigh(noise.T @ noise / max(len(noise) - len(seen), 1))
        variances = variances.clip(LEAST_VARIANCE * variances.mean() + 1e-6)
        projection = basis @ axes / np.sqrt(variances)

        owner, trust = author[first_row], seen / (seen + 1 / USUAL_BIAS_VARIANCE)
        works = np.bincount(owner)
        averaging = (owner == np.arange(n_authors)[:, None]) * trust
        averaging /= averaging.sum(axis=1, keepdims=True)
        across_centres, within_centres = averaging @ across_means, averaging @ within_means
        # Holding out one of few works is too harsh, and holding out a part of one too kind.
        centres = across_centres + (within_centres - across_centres) / works[:, None]
        middle = within_centres.mean(axis=0)
        centres[works == 1] = (middle + CARRIED_OVER * (within_centres - middle))[works == 1]
        # On little text, chance can make authors seem to write more like each other than like themselves.
        leads = np.diag(centres) - (centres.sum(axis=0) - np.diag(centres)) / (n_authors - 1)
        centres += np.diag((LEAST_LEAD * np.sqrt(variances.mean()) - leads).clip(0))

        several = works[owner] > 1
        deviations = (((across_means - across_centres[owner]) @ projection) ** 2).mean(axis=1) - 1 / seen
        spread = max((trust * deviations)[several].sum(), 0) + USUAL_BIAS_WORKS * USUAL_BIAS_VARIANCE
        spread /= trust @ (1 - 1 / works[owner]) + USUAL_BIAS_WORKS
        # The centres are themselves uncertain, the more so the fewer works and words they rest on.
        uncertainty = (spread / works + 1 / np.bincount(owner, seen)).mean()
        return cls(projection, centres @ projection, spread + uncertainty)

    def evidence(self, scores: Array, words: Array) -> ParagraphScores:
        """Rescales a text's scores so that their noise is standard normal at any length."""
        strengths, steadiness = _by_length(words)
        projected = scores @ self.projection * steadiness[:, None]
        return ParagraphScores(projected, strengths, self.centres, self.bias_variance)


def _by_length(words: Array) -> tuple[Array, Array]:
    """How a score's signal grows with length, and the factor that makes its noise the same at any length."""
    length = np.minimum(words, LONGEST_WORDS) / ORDINARY_WORDS
    return length**SIGNAL_POWER, np.maximum(length, NOISIEST_LENGTH) ** NOISE_POWER


@dataclass(frozen=True)
class ChainModel:
    features: ParagraphFeatures
    classifier: Classifier
    calibration: ScoreCalibration
    review: Review | None
    metrics: dict[str, float]  # on the solo texts, before neighbours are used

    @classmethod
    def fit(cls, solo: Solo, english: bool, reference: StyleModel | None = None) -> "ChainModel":
        """Trains the classifier on the solo texts, and calibrates it by cross-validation."""
        features = ParagraphFeatures.of(solo.passages, english)
        counts, words = features.count(solo.passages), solo.passages.words
        rows = (solo.author, solo.work, words)
        folds = folds_by_work(*rows, FOLDS)
        across = held_out_scores(counts, *rows, folds)
        within = held_out_scores(counts, *rows, _thirds(solo.author, solo.work))
        classifier, calibration = Classifier.fit(counts, *rows), ScoreCalibration.fit(across, within, *rows)
        metrics = held_out_metrics(solo, folds, across.argmax(axis=1))
        return cls(features, classifier, calibration, Review.fit(solo, reference), metrics)

    def attribute(self, text: Paragraphs, seed: int) -> Attribution:
        """Scores each paragraph, and smooths the scores with the hidden Markov model."""
        evidence = self.calibration.evidence(self.classifier.scores(self.features.count(text)), text.words)
        found = segment(evidence, text.words, random := np.random.default_rng(seed))
        if self.review:
            found = self.review.revised(found, text, random)
        rate = found.changes / max(len(text) - 1, 1)
        metrics = self.metrics | {"rate_of_change": rate, "single_author_probability": found.single_author}
        margin = float(MARGIN * np.linalg.norm(text.words / text.words.sum()) * (1 - found.single_author))
        windows = WindowScores.of_paragraphs(found.log_likelihoods, text.words)
        shares = found.plausible_shares
        return Attribution.of(found.probabilities, text.words, shares, metrics, margin, windows)


class Chain(ParagraphMethod):
    name, uses_neighbours = "chain", True
    description = "Judges each paragraph by its style and by the paragraphs around it"

    def opinions(
        self, solo: Solo, texts: Sequence[Paragraphs], language: Language, chosen: None, fits: range
    ) -> list[Attribution]:
        model = ChainModel.fit(solo, *language)
        return [model.attribute(text, self.seed) for text in texts]

    def combine(self, opinions: Sequence[Attribution], words: Array, chosen: None) -> Attribution:
        return opinions[0]

    def contests(self, solo: Solo, group: Array, test: Array, english: bool) -> Iterator[ContestResult]:
        """Tests one fold. One classifier chooses among all the authors of a contest."""
        counts = ParagraphFeatures.of(solo.passages.select(~test), english).count(solo.passages)

        def predict(rows: Array) -> Array:
            train, tested = rows & ~test, rows & test
            names, author = np.unique(solo.author[train], return_inverse=True)
            known = (author, solo.work[train], solo.passages.words[train])
            model = Classifier.fit([family[train] for family in counts], *known)
            return names[model.scores([family[tested] for family in counts]).argmax(axis=1)]

        among_all = predict(np.ones_like(test))
        for contest, rows in contests_of(solo, self.name):
            if (rows & test).any():
                claimed = (predict(rows) if contest.paired else among_all) == contest.author
                yield ContestResult(contest, cross_table(solo.author[rows & test] == contest.author, claimed))


def _thirds(author: Array, work: Array) -> Array:
    """Three folds that each take a third of every work. Works too short to cut take turns."""
    fold = np.zeros(len(work), np.int64)
    for one in np.unique(author):
        for turn, own in enumerate(np.unique(work[author == one])):
            rows = np.flatnonzero(work == own)
            fold[rows] = (np.arange(len(rows)) * 3 // len(rows) + turn) % 3
    return fold
