"""Did the author of the known texts write this one? It needs no engine, and stores nothing."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylo_spark.configuration import read_settings
from stylo_spark.corpus.cases import Case, listed_cases, named_cases
from stylo_spark.dedup.sides import own_words
from stylo_spark.errors import InputError
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.methods.answers.evidence import Habit, habits
from stylo_spark.methods.answers.wording import conclusion, strength
from stylo_spark.methods.features.tally import Features, sum_by, take
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.progress import plural, stage
from stylo_spark.saved.stored import StoredRun
from stylo_spark.stages.references import NONE, built_in

Path = str | os.PathLike

FEWEST_WORDS = 100
FEWEST_UNVOUCHED = 300  # with the built-in reference, since fewer cannot show whether it suits the case
MOST_KNOWN = 500  # texts of one case
MOST_SPELLINGS = 20_000  # that the counter keeps between cases, each of which pays for all of them

TOO_SHORT = "too short: {side} has {words} of its own, and needs {needed:,}"
UNLIKE = (
    "unlike the reference: it has no writers of this language or kind. Gather such texts by other "
    "writers, do `stylo-spark run` on them, and give its OUT as --reference"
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


class Verifier:
    """Loads a reference once, and then judges any number of cases, each alone."""

    def __init__(self, reference: Path | None = None) -> None:
        name = None if reference is None else os.fspath(reference)
        if name and name.lower() == NONE:
            raise InputError("`verify` needs a reference: leave --reference out for the built-in English one")
        self._run = None if name is None else StoredRun(name)
        named = self._run.as_reference(str(name)) if self._run else built_in()
        self._model, self._counter = named.model, Counter(Lexicon(()))
        self._abroad = replace(named.model, abroad=True)
        self._needed = FEWEST_WORDS if self._run else FEWEST_UNVOUCHED
        count = f"{named.model.population.writers:,}"
        self.reference = f"{named.name}, of {count} writers"
        self._writers = (
            f"the {count} in {name}"
            if name
            else f"the {count} authors of old books in the built-in reference"
        )

    def verify(self, questioned: str, known: str | Sequence[str], *, case: str = "text") -> Verification:
        """Takes the texts themselves."""
        known = sorted([known] if isinstance(known, str) else known, key=lambda text: (-len(text), text))
        if not 0 < len(known) <= MOST_KNOWN:
            raise InputError(
                f"case {case} has {plural(len(known), 'known text')}; give 1 to {MOST_KNOWN}, or use `run`"
            )
        if len(self._counter.vocabulary) > MOST_SPELLINGS:
            self._counter = Counter(Lexicon(()))
        whole, own = own_words(self._counter, [questioned, *known])
        # A text of the reference itself is of its kind, and must be judged by a model that has not seen it.
        asked, *theirs = (self._run and self._run.style_without(each) for each in whole.shingles.digests)
        model = asked or (self._model if any(theirs) else self._abroad)
        texts, words = model.grams.profile(self._counter.streams([own])), own.words
        side = np.where(words > 0, 1, -1)  # A known text that has lost all its words is on neither.
        side[0] = 0
        sides = sum_by(texts, side, 2)
        ratios = (
            model.compare_each(take(sides, np.array([0])), take(sides, np.array([1])))
            if words[0] and words[1:].any()
            else None
        )
        spread = _own_scores(model, texts, sides, words)
        declined = Verification(
            case=case,
            score=float(ratios.scores[0]) if ratios else 0.0,
            log10_lr=None,
            same_author=None,
            reason=self._too_short(words),
            conclusion=None,
            words=int(words[0]),
            known_words=int(words[1:].sum()),
            known_texts=int((side == 1).sum()),
            shared_words=int(whole.words[0] - words[0]),
            known_score_low=min(spread, default=None),
            known_score_high=max(spread, default=None),
            evidence_for=[],
            evidence_against=[],
            reference=self.reference,
        )
        if declined.reason or not ratios:
            return declined
        if np.isnan(ratio := float(ratios.log10()[0])):
            return replace(declined, reason=UNLIKE)
        evidence_for, evidence_against = habits(model, sides)
        return replace(
            declined,
            log10_lr=ratio,
            same_author=ratio > 0 if strength(ratio) else None,
            reason=None if strength(ratio) else INCONCLUSIVE,
            conclusion=conclusion(ratio, self._writers),
            evidence_for=evidence_for,
            evidence_against=evidence_against,
        )

    def _too_short(self, words: np.ndarray) -> str | None:
        for side, count in (("the questioned text", words[0]), ("the known side", words[1:].sum())):
            if count < self._needed:
                return TOO_SHORT.format(side=side, words=plural(int(count), "word"), needed=self._needed)
        return None


def _own_scores(model: StyleModel, texts: Features, sides: Features, words: np.ndarray) -> list[float]:
    """Scores each known text against the rest, where both are long enough."""
    rows = np.flatnonzero((words >= FEWEST_WORDS) & (words[1:].sum() - words >= FEWEST_WORDS))
    if not len(rows := rows[rows > 0]):
        return []
    own = take({family: texts[family] for family in model.grams.compared}, rows)
    rest = {family: sides[family][np.ones_like(rows)] - tally for family, tally in own.items()}
    return model.compare_each(own, rest).scores.tolist()


def verify(
    questioned: Path | Iterable[Path] = (),
    known: Path | Iterable[Path] = (),
    *,
    cases: Path | None = None,
    reference: Path | None = None,
    settings: Mapping[str, object] | None = None,
) -> list[Verification]:
    """Judges each `questioned` file against the `known` files and folders, or else each of `cases`.

    reference: the OUT of a run on comparable writers. Without it, the built-in English one is used.
    settings: those of the section `input`, by key, such as {"input.encodings": "cp1250"}.
    """
    asked, theirs = (
        [os.fspath(path) for path in ([each] if isinstance(each, Path) else each)]
        for each in (questioned, known)
    )
    if not (asked and theirs) if cases is None else asked or theirs:
        raise InputError("give FILE with --known, or else --cases")
    verifier, reading = Verifier(reference), read_settings(None, settings or {}).input
    found: Iterable[Case] = (
        named_cases(asked, theirs, reading) if cases is None else listed_cases(os.fspath(cases), reading)
    )
    results = []
    with stage("verify", None) as advance:
        for each in found:
            results.append(verifier.verify(each.questioned, each.known, case=each.case))
            advance(1)
    if not results:
        raise InputError(f"{cases or ' '.join(asked)} has no cases")
    return results
