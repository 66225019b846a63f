"""A likelihood ratio in words, on a scale of the kind that forensic laboratories use."""

import numpy as np

from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.style.constants import INCONCLUSIVE

SCALE = (
    (INCONCLUSIVE, None),
    (10, "weak"),
    (100, "moderate"),
    (1000, "moderately strong"),
    (10_000, "strong"),
)
SAME = "the known author wrote the questioned text"


def strength(log10_ratio: float) -> str | None:
    """None if the ratio is too near 1 to help."""
    return next((words for limit, words in SCALE if 10 ** abs(log10_ratio) < limit), "very strong")


def supports_one_author(log10_ratios: F64) -> F64:
    """Gives 1 where a ratio supports one author, 0 where it supports two, and otherwise NaN."""
    return np.where(10 ** abs(log10_ratios) >= INCONCLUSIVE, log10_ratios > 0, np.nan)


def rounded(log10_ratio: float) -> str:
    """Writes the ratio, or its inverse if that is larger, to one significant figure."""
    return f"{float(f'{10 ** abs(log10_ratio):.1g}'):,.0f}"


def conclusion(log10_ratio: float, writers: str) -> str:
    """Says the ratio in a sentence or two. `writers` says whom it is against."""
    stranger = f"another writer like {writers}"
    if not (words := strength(log10_ratio)):
        return f"The style is about as likely if {SAME} as if {stranger} wrote it. It supports neither view."
    amount = f"about {rounded(log10_ratio)}"
    if log10_ratio > 0:
        views, view = f"{SAME} as if {stranger} wrote it", "the same author"
    else:
        views, view = f"{stranger} wrote the questioned text as if the known author did", "different authors"
    return f"The style is {amount} times as likely if {views}. That is {words} support for {view}."
