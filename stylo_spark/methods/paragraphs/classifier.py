"""The paragraph classifier behind `chain`: logistic regression on evidence that does not follow topic.

Nouns, names and numbers carry the topic, so they count only as their tags.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, hstack

from stylo_spark.methods.paragraphs.rows import Array, KeyedCounts, Keys, Paragraphs, keys_of, ngrams

COMMON_WORDS, KNOWN_WORDS = 300, 1000  # kept as themselves in pairs, and alone outside English
MOST_FEATURES = 30_000  # of each family
FEWEST_ROWS = 3  # that a feature must occur in
# Shorter paragraphs are joined for training: a line of dialogue alone is mostly noise.
TRAINING_WORDS = 40
INVERSE_PENALTY = 4.0
SOLVER = {"solver": "newton-cg", "tol": 1e-4}
# It takes half the time, but knows only two classes.
SOLVER_FOR_TWO = {"solver": "liblinear", "dual": True, "tol": 0.1, "max_iter": 1000, "random_state": 0}


@dataclass(frozen=True)
class ParagraphFeatures:
    """Four families: tagwords, their pairs, the words that are not nouns, and pairs of common words and tags.

    The tagger knows only English. In other languages a word's ending stands in for its tag, and its
    rarity for being a noun.
    """

    english: bool
    ranked: Keys  # the words that are not nouns, commonest first

    @classmethod
    def of(cls, passages: Paragraphs, english: bool) -> "ParagraphFeatures":
        """Ranks the words of these passages that do not carry the topic."""
        words, topical = _words(passages, english)
        distinct, index = np.unique(words, return_inverse=True)
        counts = np.bincount(index, np.bincount(passages.tokens, minlength=len(words)) * ~topical)
        commonest = np.argsort(-counts, kind="stable")[: min(KNOWN_WORDS, (counts > 1).sum())]
        return cls(english, distinct[commonest])

    def count(self, passages: Paragraphs) -> list[KeyedCounts]:
        """Counts the four families in each row."""
        words, topical = _words(passages, self.english)
        common = np.isin(words, self.ranked[:COMMON_WORDS]) & ~topical
        if self.english:
            tags = keys_of(tag for _, tag in passages.types)
            tagwords = passages.tagword_keys("lemma")
        else:
            tags = keys_of(tag if tag in ("NNP", "CD") else f"-{word[-2:]}" for word, tag in passages.types)
            tagwords = np.where(np.isin(words, self.ranked[: COMMON_WORDS // 3]) & ~topical, words, tags)
            topical |= ~np.isin(words, self.ranked)
        tokens, rows = passages.tokens, passages.rows
        free = ~topical[tokens]
        return [
            passages.count(tagwords[tokens], rows),
            passages.count(*ngrams(tagwords[tokens], rows, 2)),
            passages.count(words[tokens[free]], rows[free]),
            passages.count(*ngrams(np.where(common, words, tags)[tokens], rows, 2)),
        ]


def _words(passages: Paragraphs, english: bool) -> tuple[Keys, Array]:
    prefixes = ("NN", "CD") if english else ("NNP",)
    topical = np.array([tag.startswith(prefixes) for _, tag in passages.types], bool)
    return keys_of(word for word, _ in passages.types), topical


@dataclass(frozen=True)
class _Weighting:
    keys: Keys
    idf: Array
    contrast: Array

    @classmethod
    def fit(cls, matrix: csr_matrix, keys: Keys, author: Array) -> "_Weighting":
        present = np.array([matrix[author == one].getnnz(axis=0) for one in range(author.max() + 1)])
        rows = present.sum(axis=0)
        kept = np.sort(np.argsort(-rows, kind="stable")[: min(MOST_FEATURES, (rows >= FEWEST_ROWS).sum())])
        # Naive Bayes's log ratio tells the regression which features to trust (Wang and Manning 2012).
        totals = present[:, kept].sum(axis=1, keepdims=True) + 1
        contrast = np.sqrt(np.log(present[:, kept] / totals + 3 / totals.mean()).std(axis=0))
        return cls(keys[kept], np.log((1 + len(author)) / (1 + rows[kept])) + 1, contrast)

    def weigh(self, counts: KeyedCounts) -> csr_matrix:
        from sklearn.preprocessing import normalize

        matrix = counts.over(self.keys)
        if matrix.nnz:
            matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
            matrix = normalize(matrix, copy=False)
            matrix.data *= self.contrast[matrix.indices]
        return matrix


@dataclass(frozen=True)
class Classifier:
    families: list[_Weighting]
    weights: Array  # (n_features, n_authors)
    intercepts: Array  # (n_authors,)

    @classmethod
    def fit(cls, counts: list[KeyedCounts], author: Array, work: Array, words: Array) -> "Classifier":
        """Weights the features, and fits the regression to rows of at least TRAINING_WORDS."""
        from sklearn.linear_model import LogisticRegression

        join = _join_short(work, words)
        author = author[join.indices[join.indptr[:-1]]]
        joined = [KeyedCounts(join @ family.matrix, family.keys) for family in counts]
        families = [_Weighting.fit(family.matrix, family.keys, author) for family in joined]
        matrix = _weigh(families, joined)
        scale = np.sqrt(np.square(matrix.data).sum() / len(author))
        if not scale > 0:
            return cls(families, np.zeros((matrix.shape[1], author.max() + 1)), np.zeros(author.max() + 1))
        solver = SOLVER_FOR_TWO if author.max() == 1 else SOLVER
        model = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", **solver)
        model.fit(matrix / scale, author)
        weights, intercepts = model.coef_.T / scale, model.intercept_
        if len(intercepts) == 1:
            weights, intercepts = weights * [-0.5, 0.5], intercepts * [-0.5, 0.5]
        return cls(families, weights, intercepts)

    def scores(self, counts: list[KeyedCounts]) -> Array:
        """Ranks the authors by uncalibrated scores (n_rows, n_authors). Each row sums to 0."""
        return _weigh(self.families, counts) @ self.weights + self.intercepts


def _weigh(families: list[_Weighting], counts: list[KeyedCounts]) -> csr_matrix:
    return hstack([family.weigh(one) for family, one in zip(families, counts, strict=True)], format="csr")


def _join_short(work: Array, words: Array) -> csr_matrix:
    """The matrix that sums neighbouring rows of a work until each sum has TRAINING_WORDS."""
    starts, gathered, last = [], 0, None
    for row, (one, count) in enumerate(zip(work.tolist(), words.tolist(), strict=True)):
        if gathered >= TRAINING_WORDS or one != last:
            starts.append(row)
            gathered, last = 0, one
        gathered += count
    return csr_matrix((np.ones(len(work), np.float32), np.arange(len(work)), [*starts, len(work)]))


def held_out_scores(
    counts: list[KeyedCounts], author: Array, work: Array, words: Array, fold: Array
) -> Array:
    """Every row's scores from a classifier that has not seen its fold."""
    scores = np.zeros((len(author), author.max() + 1))
    for one in np.unique(fold):
        test, train = fold == one, fold != one
        model = Classifier.fit([family[train] for family in counts], author[train], work[train], words[train])
        scores[test] = model.scores([family[test] for family in counts])
    return scores
