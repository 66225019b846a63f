"""What a method says about one text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stylo_spark.markers.ragged import starts_of
from stylo_spark.methods.paragraphs.rows import Array, Solo

# The chance that the interval around a share is meant to hold the truth.
COVERAGE = 0.9
LEAST_MARGIN = 0.01  # No method can exclude a few lines by another hand.
WINDOW_WORDS = 250


class WindowScores(NamedTuple):
    """Stretches of a text, each judged alone."""

    firsts: Array  # (n_windows,) each one's first paragraph, or its first word
    log_likelihoods: Array  # (n_windows, n_authors)

    @classmethod
    def of_paragraphs(cls, log_likelihoods: Array, words: Array) -> "WindowScores":
        """Sums the paragraphs' log likelihoods in windows of about WINDOW_WORDS."""
        firsts = np.unique(starts_of(words) // WINDOW_WORDS, return_index=True)[1]
        return cls(firsts, np.add.reduceat(log_likelihoods, firsts))

    def leads(self) -> Array:
        """Each author's log odds against the best rival."""
        logs = self.log_likelihoods
        second, first = np.sort(logs, axis=1)[:, -2:].T[:, :, None]
        return logs - np.where(logs == first, second, first)


@dataclass(frozen=True)
class Attribution:
    probabilities: Array  # (n_paragraphs, n_authors), and maybe a last column for none of them
    shares: Array  # (n_authors,) of the words, each paragraph going to its likeliest author
    low: Array
    high: Array
    metrics: dict[str, float]
    windows: WindowScores | None = None

    @classmethod
    def of(
        cls,
        probabilities: Array,
        words: Array,
        plausible_shares: Array,
        metrics: dict[str, float],
        margin: float = 0,
        windows: WindowScores | None = None,
    ) -> "Attribution":
        """Adds each author's share and its interval, from a sample (n, n_authors) of plausible shares."""
        shares = word_shares(probabilities.argmax(axis=1), words, probabilities.shape[1])
        low, high = np.quantile(plausible_shares, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], axis=0)
        margin = max(margin, LEAST_MARGIN)
        low, high = np.clip(low - margin, 0, shares), np.clip(high + margin, shares, 1)
        return cls(probabilities, shares, low, high, metrics, windows)


def word_shares(author: Array, words: Array, n_authors: int) -> Array:
    """Gives each author's share of the words."""
    return np.bincount(author, words, n_authors) / words.sum()


def confusion(author: Array, predicted: Array, words: Array) -> Array:
    """Gives the share of each author's words that went to each author, as (true, predicted)."""
    n_authors = author.max() + 1
    rows = [word_shares(predicted[author == a], words[author == a], n_authors) for a in range(n_authors)]
    return np.array(rows)


def held_out_metrics(solo: Solo, fold: Array, predicted: Array) -> dict[str, float]:
    """The authors' mean accuracy on the works that lie in one fold, if each has such a work.

    A work that is most of its author's text is spread over the folds, and so is never held out.
    """
    whole = np.bincount(np.unique([solo.work, fold], axis=1)[0])[solo.work] == 1
    if len(np.unique(solo.author[whole])) <= solo.author.max():
        return {}
    errors = confusion(solo.author[whole], predicted[whole], solo.passages.words[whole])
    return {"held_out_accuracy": float(errors.diagonal().mean())}
