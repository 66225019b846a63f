"""Judges cases against a reference, or among other writers, with no engine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from stylo_spark.corpus.cases import Case, Other, other_writers
from stylo_spark.corpus.records import content_id
from stylo_spark.dedup.sides import own_words
from stylo_spark.errors import InputError
from stylo_spark.kernels.compiled import NOBODY
from stylo_spark.markers.counting import Counter, Counts
from stylo_spark.markers.languages import languages_of
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.markers.streams import Streams
from stylo_spark.methods.answers.evidence import Habit
from stylo_spark.methods.answers.verification import (
    FIRST_OTHER,
    KNOWN,
    QUESTIONED,
    Weighing,
    against_reference,
    among_others,
)
from stylo_spark.methods.answers.wording import conclusion, strength
from stylo_spark.methods.style.constants import FEWEST_WRITERS
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.progress import plural
from stylo_spark.saved.stored import StoredRun
from stylo_spark.settings import Input
from stylo_spark.stages.references import NONE, built_in

Path = str | os.PathLike

FEWEST_WORDS = 100
FEWEST_UNVOUCHED = 300  # with the built-in reference alone, since fewer cannot show whether it suits the case
MOST_KNOWN = 500  # texts of one case
MOST_OTHERS, OTHERS_CHARACTERS = 50, 30_000  # More writers, or more of each, only take longer.
MOST_SPELLINGS = 20_000  # that the counter keeps between cases, each of which pays for all of them

TOO_SHORT = "too short: {side} has {words} of its own, and needs {needed:,}"
UNLIKE = (
    "unlike the reference: it has no writers of this language or kind. Give ten or more such texts by other "
    "people as --others. With labelled ones, do `stylo-spark run` on them, and give its OUT as --reference"
)
UNLIKE_OTHERS = (
    f"unlike the others: the known texts, and {FEWEST_WRITERS} or more of --others, must be of the "
    "questioned text's language and kind, and no copies of the case's texts"
)
INCONCLUSIVE = "inconclusive: the style is about as likely on either view"


@dataclass(frozen=True)
class Verification:
    """docs/verify.md describes each field."""

    case: str
    score: float
    log10_lr: float | None
    same_author: bool | None
    reason: str | None
    conclusion: str | None
    words: int
    known_words: int
    known_texts: int
    shared_words: int
    known_score_low: float | None
    known_score_high: float | None
    evidence_for: list[Habit]
    evidence_against: list[Habit]
    reference: str
    false_alarm: float | None
    others_like_known: list[str]
    others_passed_over: list[str]


class Examined(NamedTuple):
    verification: Verification
    weighing: Weighing
    writers: str  # whom the ratio is against
    versions: tuple[Streams, Streams]  # of the questioned text: whole, and without what it shares


class Verifier:
    """Loads a reference once, and then judges any number of cases, each alone.

    others: texts of the cases' kind by other people, as a file or a folder, or as a list of the texts.
    """

    def __init__(
        self, reference: Path | None = None, others: Path | Sequence[str | Other] | None = None
    ) -> None:
        name = None if reference is None else os.fspath(reference)
        if name and name.lower() == NONE:
            raise InputError("`verify` needs a reference: leave --reference out for the built-in English one")
        self._run = None if name is None else StoredRun(name)
        named = self._run.as_reference(str(name)) if self._run else built_in()
        self._model, self._counter = named.model, Counter(Lexicon(()))
        self._abroad = replace(named.model, abroad=True)
        self._others = [] if others is None else self._usable(others)
        self._needed = FEWEST_WORDS if self._run or self._others else FEWEST_UNVOUCHED
        count = f"{named.model.population.writers:,}"
        self.reference = f"{named.name}, of {count} writers"
        self._writers = (
            f"the {count} in {name}"
            if name
            else f"the {count} authors of old books in the built-in reference"
        )

    def verify(self, questioned: str, known: str | Sequence[str], *, case: str = "text") -> Verification:
        """Takes the texts themselves."""
        return self.examine(Case(case, [known] if isinstance(known, str) else known, questioned)).verification

    def examine(self, case: Case) -> Examined:
        """Gives the verification, and what lies behind it."""
        known = sorted(case.known, key=lambda text: (-len(text), text))
        if not 0 < len(known) <= MOST_KNOWN:
            raise InputError(
                f"case {case.case} has {plural(len(known), 'known text')}; "
                f"give 1 to {MOST_KNOWN}, or use `run`"
            )
        if len(self._counter.vocabulary) > MOST_SPELLINGS:
            self._counter = Counter(Lexicon(()))
        whole, own, others = self._counted([case.questioned, *known])
        streams, words = self._counter.streams([own]), own.words[: 1 + len(known)]
        side = np.where(words > 0, KNOWN, NOBODY)  # A known text that has lost all its words is on neither.
        side[0], rest = QUESTIONED, words[1:].sum() - words[1:]
        tried = 1 + np.flatnonzero(np.minimum(words[1:], rest) >= FEWEST_WORDS)
        found, reason, writers, reference = Weighing(), UNLIKE, self._writers, self.reference
        if self._others:
            reason, writers = UNLIKE_OTHERS, f"the {len(others)} who were given for comparison"
            reference = f"The set of others, of {plural(len(others), 'writer')}"
        if words[0] and words[1:].any() and not self._others:
            model = self._model_for(whole.shingles.digests)
            found = against_reference(model, model.grams.profile(streams), side, tried)
        elif words[0] and words[1:].any() and len(others) >= FEWEST_WRITERS:
            side = np.append(side, FIRST_OTHER + np.arange(len(others)))
            found = among_others(self._model, streams, side, tried)
        if short := self._too_short(words):
            found, reason = Weighing(found.score, own_scores=found.own_scores), short
        ratio = None if np.isnan(found.log10_lr) else found.log10_lr
        verification = Verification(
            case=case.case,
            score=found.score,
            log10_lr=ratio,
            same_author=ratio > 0 if ratio and strength(ratio) else None,
            reason=reason if ratio is None else None if strength(ratio) else INCONCLUSIVE,
            conclusion=None if ratio is None else conclusion(ratio, writers),
            words=int(words[0]),
            known_words=int(words[1:].sum()),
            known_texts=int((side == KNOWN).sum()),
            shared_words=int(whole.words[0] - words[0]),
            known_score_low=min(found.own_scores, default=None),
            known_score_high=max(found.own_scores, default=None),
            evidence_for=list(found.evidence[0]),
            evidence_against=list(found.evidence[1]),
            reference=reference,
            false_alarm=None if np.isnan(found.false_alarm) else found.false_alarm,
            others_like_known=[others[each - FIRST_OTHER].name for each in found.alike],
            others_passed_over=[each.name for each in self._others if each not in others],
        )
        first = np.zeros(1, int)
        return Examined(
            verification, found, writers, (self._counter.streams([whole]).take(first), streams.take(first))
        )

    def _model_for(self, digests: np.ndarray) -> StyleModel:
        """A text of the reference is of its kind, and must be judged by a model that has not seen it."""
        if not self._run or not np.isin(digests, self._run.snapshot.digests).any():
            return self._abroad
        return self._run.style_without(digests[0]) or self._model

    def _usable(self, given: Path | Sequence[str | Other]) -> list[Other]:
        """Keeps the others who have words enough, and the middle of a long text."""
        if isinstance(given, Path):
            given = other_writers([os.fspath(given)], [], Input())
        named = (
            each if isinstance(each, Other) else Other(f"text {n}", each) for n, each in enumerate(given, 1)
        )
        middles = {
            text[max(0, len(text) - OTHERS_CHARACTERS) // 2 :][:OTHERS_CHARACTERS]: name
            for name, text, _ in named
        }
        long_enough = (
            text
            for text in sorted(middles, key=content_id)
            if self._counter.count([text]).words[0] >= FEWEST_WORDS
        )
        found = [Other(middles[text], text) for text in islice(long_enough, MOST_OTHERS)]
        if len(found) < FEWEST_WRITERS:
            raise InputError(
                f"--others has {plural(len(found), 'writer')} with {FEWEST_WORDS} words or more, and needs "
                f"{FEWEST_WRITERS}; ten are better. Texts under one label, or in one subfolder, count as "
                "one writer's"
            )
        return found

    def _counted(self, texts: list[str]) -> tuple[Counts, Counts, list[Other]]:
        """Counts a case as `own_words` does, and then the others who are of its language and no copies."""
        others, n = self._others, len(texts)
        while True:
            whole, own = own_words(self._counter, [*texts, *(each.text for each in others)])
            if not others:
                return whole, own, others
            spoken = np.array(languages_of(self._counter.streams([whole])).fill_null("").to_pylist())
            kept = (spoken == spoken[0]) & (own.words >= np.maximum(FEWEST_WORDS, whole.words / 2))
            if (usable := kept[n:] & (spoken[0] in spoken[1:n])).all():
                return whole, own, others
            others = list(compress(others, usable))

    def _too_short(self, words: np.ndarray) -> str | None:
        for side, count in (("the questioned text", words[0]), ("the known side", words[1:].sum())):
            if count < self._needed:
                return TOO_SHORT.format(side=side, words=plural(int(count), "word"), needed=self._needed)
        return None
