"""From one text to its hands, and each paragraph's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.markers.paragraphs import Spans, find_paragraphs, find_words
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.markers.views import chosen_blocks
from stylo_spark.methods.features.grams import Grams
from stylo_spark.methods.paragraphs.attribution import WINDOW_WORDS, Attribution, WindowScores, word_shares
from stylo_spark.methods.paragraphs.hands.count import FEWEST_WINDOWS, Count, count_hands
from stylo_spark.methods.paragraphs.hands.windows import (
    by_paragraph,
    overlap_of,
    plain_windows,
    whitened_windows,
)
from stylo_spark.methods.paragraphs.markov import DRAWS
from stylo_spark.methods.paragraphs.rows import Array
from stylo_spark.methods.style.loans import is_familiar
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.settings import Settings

FEWEST_WORDS, MOST_WORDS = 2500, 2_000_000
MARGIN = 0.02  # A change of hand seldom falls between two windows.

TOO_SHORT = "too short: it has {words:,} words, and needs {needed:,}"
TOO_LONG = f"too long: give it in parts of at most {MOST_WORDS:,} words"
UNVOUCHED = (
    "no comparable reference: the count is rough, since a new subject can pass for a new hand. "
    "A --reference of this kind makes it surer"
)


def obstacle(words: int, hands: int | None) -> str | None:
    """Says why a text of so many words cannot be divided, if it cannot."""
    needed = max(FEWEST_WORDS, (hands or 1) * FEWEST_WINDOWS * WINDOW_WORDS)
    if words < needed:
        return TOO_SHORT.format(words=words, needed=needed)
    return TOO_LONG if words > MOST_WORDS else None


class Hands(NamedTuple):
    hands: int
    chance: float  # of more than one
    caveat: str | None
    paragraphs: Spans
    words: Array  # in each paragraph
    word_spans: Spans
    attribution: Attribution


@dataclass(frozen=True)
class HandFinder:
    """Divides texts, each by itself."""

    reference: StyleModel | None
    settings: Settings
    excluded: Sequence[str]

    def find(self, text: str) -> Hands:
        """Counts a text's hands, and gives each paragraph to one."""
        paragraphs, words = find_paragraphs(text), find_words(text)
        n = max(2, len(words) // WINDOW_WORDS)
        firsts = np.arange(n) * len(words) // n
        edges = [*words[firsts, 0].tolist(), len(text)]
        streams = Tokenizer().streams([text[edges[i] : edges[i + 1]] for i in range(n)])
        model = self.reference if self.reference and is_familiar(self.reference, streams.whole()) else None
        vectors = (
            whitened_windows(streams, model) if model else plain_windows(streams, self._own_grams(streams))
        )
        count = count_hands(streams, vectors, model, self.settings.paragraphs.hands)
        lengths = np.diff(np.searchsorted(words[:, 0], paragraphs[:, 0]), append=len(words))
        attribution = self._attribution(count, overlap_of(lengths, firsts), lengths, firsts)
        caveat = None if model else UNVOUCHED
        return Hands(count.hands, count.chance, caveat, paragraphs, lengths, words, attribution)

    def _own_grams(self, windows: Streams) -> Grams:
        punctuation = self.settings.markers.punctuation
        return Grams.choose(
            windows, chosen_blocks(punctuation), self.settings.models.vocabulary, self.excluded, punctuation
        )

    def _attribution(self, count: Count, overlap: csr_array, words: Array, firsts: Array) -> Attribution:
        """Probabilities take the number of hands as given. The intervals allow for its being wrong."""
        division, random, sizes = (
            count.division,
            np.random.default_rng(self.settings.seed),
            overlap.sum(axis=0),
        )
        drawn = division.plausible_shares(sizes, random)
        alone = (np.arange(DRAWS) + 0.5) / DRAWS > (
            count.hands > 1 if self.settings.paragraphs.hands else count.chance
        )
        if count.hands == 1:
            shares = np.where(alone, 1, drawn.max(axis=1))[:, None]
            return Attribution.of(np.ones((len(words), 1)), words, shares, {}, MARGIN)
        likeliest = division.members.argmax(axis=1)
        drawn[alone] = np.eye(count.hands)[word_shares(likeliest, sizes, count.hands).argmax()]
        # Hands are numbered as they first appear.
        order = list(dict.fromkeys([*likeliest.tolist(), *range(count.hands)]))
        probabilities = by_paragraph(overlap, division.members[:, order])
        scores = WindowScores(firsts, division.scores.log_likelihoods(division.hmm.means)[:, order])
        return Attribution.of(probabilities, words, drawn[:, order], {}, MARGIN, scores)
