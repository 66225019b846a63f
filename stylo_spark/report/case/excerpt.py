"""The questioned text as it was counted, with the habits marked and the shared passages struck out."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stylo_spark.kernels.tokens import CAPITALISED, JOINED
from stylo_spark.markers.characters import are_words, round_brackets, with_final_sigmas
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import MASK
from stylo_spark.methods.answers.evidence import Habit
from stylo_spark.methods.features.grams import Grams

SHOWN_WORDS, PASSAGES, PASSAGE_TOKENS = 450, 3, 20
ALIGNED_TOKENS = 8  # So many in a row are taken to be the same place in two versions of a text.
PLAIN, FOR, AGAINST, LEFT_OUT = KINDS = "", "for", "against", "out"


class Excerpt(NamedTuple):
    runs: list[tuple[str, str]]  # each one's kind, and its text
    is_whole: bool
    left_out: list[str]  # how the longest of those passages begin


def excerpt(whole: Streams, own: Streams, evidence: Sequence[list[Habit]], grams: Grams | None) -> Excerpt:
    """Takes the text before and after its shared passages were left out, and the habits for and against."""
    gone = _missing(whole, own)
    end = int(np.cumsum(are_words(whole.vocabulary)[whole.tokens]).searchsorted(SHOWN_WORDS, "right"))
    tokens = round_brackets(whole.vocabulary.take(whole.tokens[:end])).to_pylist()
    kinds = np.full(end, PLAIN, object)
    for kind, habits in zip((FOR, AGAINST), evidence, strict=True):
        for habit in habits:
            assert grams
            spelled = set(grams.views[habit.view].alphabet.to_pylist())
            shown = [with_final_sigmas(each) if each in spelled else MASK for each in tokens]
            wanted = habit.marker.split(" ")
            for start in (n for n in range(end) if shown[n : n + len(wanted)] == wanted):
                kinds[start : start + len(wanted)] = kind
    kinds[gone[:end]] = LEFT_OUT
    runs = []
    for kind, run in groupby(zip(kinds, _spelled(whole, 0, end), strict=True), lambda each: each[0]):
        text = "".join(word for _, word in run)
        runs += [(PLAIN, " " * text.startswith(" ")), (kind, text.lstrip())]
    starts, stops = np.flatnonzero(np.diff(gone, prepend=False, append=False)).reshape(-1, 2).T
    longest = np.sort(np.argsort(starts - stops, kind="stable")[:PASSAGES])
    passages = [_spelled(whole, starts[n], min(stops[n], starts[n] + PASSAGE_TOKENS)) for n in longest]
    return Excerpt(runs, end == len(gone), ["".join(each).strip() for each in passages])


def _spelled(text: Streams, start: int, stop: int) -> list[str]:
    """Each token in its case, after its space if it has one."""
    tokens = map(with_final_sigmas, text.vocabulary.take(text.tokens[start:stop]).to_pylist())
    return [
        ("" if form & JOINED else " ") + (token, token.capitalize(), token.upper())[form // CAPITALISED]
        for token, form in zip(tokens, text.forms[start:stop].tolist(), strict=True)
    ]


def _missing(whole: Streams, own: Streams) -> np.ndarray:
    """Marks the tokens of `whole` that `own` lacks. It is the same text less some passages."""
    longer, shorter = np.split(Streams.joined([whole, own]).tokens, whole.lengths)
    gone, at = np.ones(len(longer), bool), 0
    while len(shorter):
        probe = shorter[:ALIGNED_TOKENS]
        # The rest must fit after it, which also bounds the search by the length of what is missing.
        room = longer[at : len(longer) - len(shorter) + len(probe)]
        found = (sliding_window_view(room, len(probe)) == probe).cumprod(axis=1).sum(axis=1)
        at += int(found.argmax())
        same = max(1, int(np.argmin(np.append(longer[at : at + len(shorter)] == shorter, False))))
        gone[at : at + same], shorter, at = False, shorter[same:], at + same
    return gone
