"""`tagword-svm`: the method of "Authorship Attribution at the Paragraph Level using SVMs"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy.sparse import csr_matrix, vstack

from stylo_spark.markers.tagwords import Root
from stylo_spark.methods.paragraphs.attribution import Attribution, confusion, held_out_metrics, word_shares
from stylo_spark.methods.paragraphs.contests import ContestResult, contests_of, cross_table
from stylo_spark.methods.paragraphs.method import Language, ParagraphMethod
from stylo_spark.methods.paragraphs.rows import Array, KeyedCounts, Paragraphs, Solo, folds_by_work
from stylo_spark.settings import Settings

Frequency = Literal["raw", "relative", "log-relative"]
Norm = Literal["l2", "l1"]

GRID_FOLDS = 3


class Transformation(NamedTuple):
    root: Root
    frequency: Frequency
    norm: Norm

    def __str__(self) -> str:
        return " ".join(self)

    @property
    def simplest(self) -> "Transformation":
        """The simplest equivalent. Relative frequency only scales a row, which either norm undoes."""
        return self._replace(frequency="raw") if self.frequency == "relative" else self

    def apply(self, counts: csr_matrix) -> csr_matrix:
        """Turns counts into frequencies, and normalises each row."""
        from sklearn.preprocessing import normalize

        matrix = counts.astype(np.float64)
        types = np.diff(matrix.indptr)
        if self.frequency != "raw":
            matrix.data /= np.repeat(types, types)
        if self.frequency == "log-relative":
            # The log of 0 does not exist, so 1 is added. To a fraction, that would leave nearly no curve.
            matrix.data = np.log1p(100 * matrix.data)
        return normalize(matrix, self.norm, copy=False)


# Ties go to the earlier.
GRID = tuple(Transformation(*point) for point in product(*map(get_args, (Root, Frequency, Norm))))
DISTINCT = tuple(dict.fromkeys(point.simplest for point in GRID))


def vectors(passages: Paragraphs, transformation: Transformation) -> KeyedCounts:
    """Gives each row's transformed counts of tagwords."""
    counts = passages.tagwords(transformation.root)
    return KeyedCounts(transformation.apply(counts.matrix), counts.keys)


def predict(train: csr_matrix, label: Array, test: csr_matrix) -> Array:
    """Trains a linear SVM, and labels the rows of `test`."""
    from sklearn.svm import LinearSVC

    if (label == label[0]).all():
        return np.full(test.shape[0], label[0])
    # Unweighted, the SVM would favour whoever has more text. 0.1 is liblinear's own tolerance for the dual.
    svm = LinearSVC(class_weight="balanced", dual=True, tol=0.1, random_state=0)
    return svm.fit(train, label).predict(test)


def held_out_predictions(matrix: csr_matrix, label: Array, fold: Array) -> Array:
    """Labels each row with an SVM that has not seen its fold."""
    predicted = np.zeros_like(label)
    for one in np.unique(fold):
        predicted[fold == one] = predict(matrix[fold != one], label[fold != one], matrix[fold == one])
    return predicted


def mean_f(label: Array, predicted: Array) -> float:
    """Gives the macro-averaged F1 score."""
    sides = [(label == one, predicted == one) for one in np.unique(label)]
    return float(np.mean([2 * (truth & given).sum() / (truth.sum() + given.sum()) for truth, given in sides]))


@dataclass(frozen=True)
class GridResult:
    """How one point of the grid did on held-out solo works."""

    transformation: Transformation
    f: float
    confusion: Array
    metrics: dict[str, float]

    def __lt__(self, other: "GridResult") -> bool:
        return (-self.f, GRID.index(self.transformation)) < (-other.f, GRID.index(other.transformation))


@dataclass(frozen=True)
class Votes:
    """What some of the fits said of one text."""

    counts: Array  # (n_paragraphs, n_authors)
    shares: Array  # (n_fits, n_authors)


class TagwordSvm(ParagraphMethod):
    name, english_only, grid = "tagword-svm", True, DISTINCT
    description = "Judges each paragraph alone, by the votes of many classifiers"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.fits = settings.paragraphs.fits

    def try_variant(self, solo: Solo, variant: Transformation) -> GridResult:
        matrix, words = vectors(solo.passages, variant).matrix, solo.passages.words
        fold = folds_by_work(solo.author, solo.work, words, GRID_FOLDS)
        predicted = held_out_predictions(matrix, solo.author, fold)
        errors, metrics = confusion(solo.author, predicted, words), held_out_metrics(solo, fold, predicted)
        return GridResult(variant, mean_f(solo.author, predicted), errors, metrics)

    def opinions(
        self, solo: Solo, texts: Sequence[Paragraphs], language: Language, chosen: GridResult, fits: range
    ) -> list[Votes]:
        """Fits on random halves of each author's paragraphs. A half depends only on the fit and the seed."""
        train, n_authors = vectors(solo.passages, chosen.transformation), solo.author.max() + 1
        test = vstack([vectors(text, chosen.transformation).over(train.keys) for text in texts], format="csr")
        counts, shares = np.zeros((test.shape[0], n_authors), np.int32), []
        ends = np.cumsum([len(text) for text in texts])[:-1]
        for fit in fits:
            random = np.random.default_rng([self.seed, fit])
            shuffled = (random.permutation(np.flatnonzero(solo.author == one)) for one in range(n_authors))
            half = np.concatenate([rows[::2] for rows in shuffled])
            predicted = predict(train.matrix[half], solo.author[half], test)
            counts[np.arange(len(predicted)), predicted] += 1
            by_text = zip(np.split(predicted, ends), texts, strict=True)
            shares.append([word_shares(authors, text.words, n_authors) for authors, text in by_text])
        return list(map(Votes, np.split(counts, ends), np.swapaxes(shares, 0, 1)))

    def combine(self, opinions: Sequence[Votes], words: Array, chosen: GridResult) -> Attribution:
        from scipy.optimize import nnls

        counts = np.sum([part.counts for part in opinions], axis=0)
        shares = np.concatenate([part.shares for part in opinions])
        # All fits make much the same mistakes, so their spread alone would flatter. The interval also
        # covers the shares that would give these votes at the rates of error seen on held-out works.
        corrected = np.array([nnls(chosen.confusion.T, share)[0] for share in shares])
        corrected /= corrected.sum(axis=1, keepdims=True).clip(1e-9)
        metrics = chosen.metrics | {f"chosen: {chosen.transformation}": 1.0}
        return Attribution.of(counts / len(shares), words, np.concatenate([shares, corrected]), metrics)

    def contests(self, solo: Solo, group: Array, test: Array, english: bool) -> Iterator[ContestResult]:
        matrices = {point: vectors(solo.passages, point).matrix for point in DISTINCT}
        for contest, rows in contests_of(solo, self.name):
            train, tested, label = rows & ~test, rows & test, solo.author == contest.author
            if not tested.any():
                continue
            inner = folds_by_work(solo.author[train], group[train], solo.passages.words[train], GRID_FOLDS)
            scores = {
                point: mean_f(label[train], held_out_predictions(matrix[train], label[train], inner))
                for point, matrix in matrices.items()
            }
            best = max(GRID, key=lambda point: scores[point.simplest])
            claimed = predict(matrices[best][train], label[train], matrices[best][tested])
            yield ContestResult(contest, cross_table(label[tested], claimed), str(best))
