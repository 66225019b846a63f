"""Whether a questioned text is in the language of an author's solo texts."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from stylo_spark.markers.tagwords import Tagged

COMMONEST, FEWEST_WORDS = 30, 50
FOREIGN_SHARE = 0.25  # of the author's own rate for those words


def word_counts(texts: Iterable[Tagged]) -> Counter[str]:
    """Counts the words of some texts, without numbers and punctuation."""
    counts: Counter[str] = Counter()
    for text in texts:
        for word, count in zip(text.words, np.bincount(text.tokens).tolist(), strict=True):
            if word[0].isalpha():
                counts[word] += count
    return counts


def is_foreign(questioned: Counter[str], solo: Counter[str]) -> bool:
    """Tells whether an author's commonest words are rare in a text that is long enough to show it."""
    commonest = [word for word, _ in solo.most_common(COMMONEST)]
    too_rare = _rate(questioned, commonest) < FOREIGN_SHARE * _rate(solo, commonest)
    return questioned.total() >= FEWEST_WORDS and too_rare


def _rate(counts: Counter[str], words: Iterable[str]) -> float:
    return sum(counts[word] for word in words) / max(counts.total(), 1)
