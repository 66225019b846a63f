"""From one text to its hands, and each paragraph's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.markers.paragraphs import Spans, find_paragraphs, find_words
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.tokens import Tokenizer
from stylo_spark.methods.features.grams import WORDS
from stylo_spark.methods.hands.count import FEWEST_WINDOWS, Count, count_hands
from stylo_spark.methods.hands.windows import Windows, by_paragraph, overlap_of
from stylo_spark.methods.paragraphs.attribution import WINDOW_WORDS, Attribution, WindowScores, word_shares
from stylo_spark.methods.paragraphs.markov import DRAWS
from stylo_spark.methods.paragraphs.rows import Array
from stylo_spark.methods.verification.sides import Whitenings
from stylo_spark.methods.view_models import ViewModels

# The view of marks is left out: it changes with every letter, list or verse that a text quotes.
VIEWS = ("words", "characters", "frames")
FEWEST_WORDS, MOST_WORDS = 2500, 2_000_000
MARGIN = 0.02  # A change of hand seldom falls between two windows.

TOO_SHORT = "too short: it has {words:,} words, and needs {needed:,}"
TOO_LONG = f"too long: give it in parts of at most {MOST_WORDS:,} words"
UNVOUCHED = (
    "no comparable reference: the count is rough, since a new subject can pass for a new hand. "
    "Give --reference, or --hands"
)


def obstacle(words: int, hands: int | None) -> str | None:
    needed = max(FEWEST_WORDS, (hands or 1) * FEWEST_WINDOWS * WINDOW_WORDS)
    if words < needed:
        return TOO_SHORT.format(words=words, needed=needed)
    return TOO_LONG if words > MOST_WORDS else None


class Answer(NamedTuple):
    hands: int
    chance: float  # of more than one
    caveat: str | None
    paragraphs: Spans
    words: Array  # in each paragraph
    word_spans: Spans
    attribution: Attribution


@dataclass(frozen=True)
class HandFinder:
    reference: Whitenings | None
    views: Sequence[str]
    excluded: Sequence[str]
    hands: int | None  # if the user knows
    seed: int

    def find(self, text: str) -> Answer:
        paragraphs, words = find_paragraphs(text), find_words(text)
        n = max(2, len(words) // WINDOW_WORDS)
        firsts = np.arange(n) * len(words) // n
        edges = [*words[firsts, 0].tolist(), len(text)]
        streams = Tokenizer().streams([text[edges[i] : edges[i + 1]] for i in range(n)])
        models, writers = self._models(streams)
        count = count_hands(Windows.of(streams, models), writers, self.hands)
        lengths = np.diff(np.searchsorted(words[:, 0], paragraphs[:, 0]), append=len(words))
        attribution = self._attribution(count, overlap_of(lengths, firsts), lengths, firsts)
        caveat = None if writers else UNVOUCHED
        return Answer(count.hands, count.chance, caveat, paragraphs, lengths, words, attribution)

    def _models(self, windows: Streams) -> tuple[ViewModels, int]:
        """With the number of writers behind them."""
        if not self.reference or self.reference.strangeness(windows.whole()) >= 1:
            return ViewModels.own(windows, self.views, self.excluded), 0
        lent = self.reference.reference
        return ViewModels.lent(lent, self.views, self.excluded), len(lent.views[WORDS].authors)

    def _attribution(self, count: Count, overlap: csr_array, words: Array, firsts: Array) -> Attribution:
        """Probabilities take the number of hands as given. The intervals allow for its being wrong."""
        division, random, sizes = count.division, np.random.default_rng(self.seed), overlap.sum(axis=0)
        drawn = division.plausible_shares(sizes, random)
        alone = (np.arange(DRAWS) + 0.5) / DRAWS > (count.chance if self.hands is None else self.hands > 1)
        if count.hands == 1:
            shares = np.where(alone, 1, drawn.max(axis=1))[:, None]
            return Attribution.of(np.ones((len(words), 1)), words, shares, {}, MARGIN)
        likeliest = division.members.argmax(axis=1)
        drawn[alone] = np.eye(count.hands)[word_shares(likeliest, sizes, count.hands).argmax()]
        # Hands are numbered as they first appear.
        order = list(dict.fromkeys([*likeliest.tolist(), *range(count.hands)]))
        probabilities = by_paragraph(overlap, division.members[:, order])
        scores = WindowScores(firsts, division.scores.log_likelihoods(division.account.means)[:, order])
        return Attribution.of(probabilities, words, drawn[:, order], {}, MARGIN, scores)
