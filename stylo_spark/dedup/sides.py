"""Leaves out what the two sides of a case share, which would vouch for itself."""

from collections.abc import Sequence

import numpy as np

from stylo_spark.dedup import overlaps
from stylo_spark.dedup.works import first_with_same
from stylo_spark.markers.counting import Counter, Counts, Cuts
from stylo_spark.settings import LeakSettings


def own_words(counter: Counter, texts: Sequence[str]) -> tuple[Counts, Counts]:
    """Counts the texts whole, and then without what the first shares with any other.

    What two of the others share is left only in the earlier, so that a second copy adds nothing.
    """
    counts = counter.count(texts)
    if not (cuts := _shared(counts)):
        return counts, counts
    return counts, counter.count(texts, [cuts.get(text, ()) for text in range(len(texts))])


def _shared(counts: Counts) -> dict[int, Cuts]:
    texts = np.arange(len(counts.words))
    linked = overlaps.links(overlaps.occurrences(counts.shingles, texts, texts, counts.words))
    found = overlaps.overlaps(linked, counts.words, LeakSettings())
    # Exact copies may be too short to have fingerprints.
    twin = first_with_same(counts.shingles.digests)
    whole = [
        (a, b, 0, counts.words[a])
        for text in texts[twin != texts]
        for a, b in ((text, twin[text]), (twin[text], text))
    ]
    passages = np.vstack([found.passages, found.copied, np.array(whole, np.int64).reshape(-1, 4)])
    return overlaps.ranges_by_text(passages[(passages[:, 0] == 0) | (passages[:, 0] > passages[:, 1])])
