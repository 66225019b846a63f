"""Stretches of a labelled text at several lengths, to learn how sure one can be at each."""

import numpy as np

from stylo_spark.markers.streams import Streams
from stylo_spark.methods.features.tally import Rows

# No length is longer than the last, since a text is judged by a sample of about that many words.
TRIAL_WORDS = np.array([60, 125, 250, 500, 1000, 2000, 4000, 10_000, 30_000])
REACH = 1.5  # a text this many times shorter than a length still stands for it
LONG_TRIAL_WORDS = 2000  # from this length on, one stretch of a text is enough


def lengths_within(words: Rows) -> Rows:
    """How many of TRIAL_WORDS each text is long enough for."""
    return TRIAL_WORDS.searchsorted(words * REACH, "right")


def probes(texts: Streams, words: Rows, seeds: list[int], each: int) -> tuple[Streams, Rows, Rows]:
    """Up to `each` stretches of every text at every length, and each one's text and length.

    A length is an index into TRIAL_WORDS. The last is left out, as its stretch is the whole text.
    """
    plan, reached = [], lengths_within(words)
    for text, available in enumerate(texts.lengths.tolist()):
        random = np.random.default_rng(seeds[text])
        for level, length in enumerate(TRIAL_WORDS[:-1][: reached[text]].tolist()):
            run = min(round(length * available / words[text]), available)
            places, wanted = available // run, each if length < LONG_TRIAL_WORDS else 1
            chosen = random.choice(places, min(places, wanted), replace=False)
            plan += [(text, level, place * run, run) for place in chosen]
    numbers, levels, starts, runs = np.array(plan, np.int64).reshape(-1, 4).T
    return texts.stretches(numbers, starts, runs), numbers, levels
