"""Zhao and Zobel's rule for attributing a text by its five nearest labelled texts."""

import numpy as np

from stylo_spark.kernels.compiled import NOBODY, Rows

VOTERS = 5
CONFIDENCES = ("high", "low", "unknown")
HIGH, LOW, UNKNOWN = range(3)


def votes(authors: Rows) -> tuple[Rows, Rows]:
    """The winner and the confidence for each row of five authors.

    Three votes give high confidence. Two give low confidence if no other author has two.
    """
    agreeing = ((authors[:, :, None] == authors[:, None, :]) & (authors[:, :, None] != NOBODY)).sum(axis=2)
    most = agreeing.max(axis=1)
    only_pair = (most == 2) & ((agreeing == 2).sum(axis=1) == 2)
    confidence = np.select([most >= 3, only_pair], [HIGH, LOW], UNKNOWN)
    winner = authors[np.arange(len(authors)), agreeing.argmax(axis=1)]
    return np.where(confidence == UNKNOWN, NOBODY, winner), confidence
