"""Did the author of the known texts write this one? It needs no engine, and stores nothing."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylo_spark.configuration import read_settings
from stylo_spark.corpus.cases import Sides, listed_cases, named_cases
from stylo_spark.errors import InputError
from stylo_spark.markers.counting import Counter
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.methods.verification.sides import Habit, Profiles, Whitenings, own_words
from stylo_spark.methods.verification.wording import conclusion, strength
from stylo_spark.progress import plural, stage
from stylo_spark.stages.fit.references import built_in, find_reference

Path = str | os.PathLike

FEWEST_WORDS = 100
FEWEST_UNVOUCHED = 300  # with the built-in reference, since fewer cannot show whether it suits the case
MOST_KNOWN = 500  # texts of one case
MOST_SPELLINGS = 20_000  # that the counter keeps between cases, each of which pays for all of them

TOO_SHORT = "too short: {side} has {words} of its own, and needs {needed:,}"
UNLIKE = (
    "unlike the reference: two strangers would look alike against it. Gather texts of this kind by other "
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
        offer = built_in() if reference is None else find_reference(os.fspath(reference))
        if not offer:
            raise InputError("`verify` needs a reference: leave --reference out for the built-in English one")
        if not offer.reference.population:
            raise InputError(
                f"{offer.name} cannot calibrate a ratio: it needs more authors with two works each"
            )
        self._grams, self._population = offer.reference.grams, offer.reference.population
        self._whitenings, self._counter = Whitenings(offer.reference), Counter(Lexicon(()))
        # Half as much as the reference's shortest trials is as far as they can be stretched.
        fewest = FEWEST_UNVOUCHED if reference is None else FEWEST_WORDS
        self._needed = max(fewest, round(self._population.ratios.least[0] / 2))
        self.reference = f"{offer.name}, of {self._population.ratios.writers:,} writers"

    def verify(self, questioned: str, known: str | Sequence[str], *, case: str = "text") -> Verification:
        """Takes the texts themselves."""
        known = sorted([known] if isinstance(known, str) else known, key=lambda text: (-len(text), text))
        if not 0 < len(known) <= MOST_KNOWN:
            raise InputError(
                f"case {case} has {plural(len(known), 'known text')}; give 1 to {MOST_KNOWN}, or use `run`"
            )
        if len(self._counter.vocabulary) > MOST_SPELLINGS:
            self._counter = Counter(Lexicon(()))
        streams, words, shared = own_words(self._counter, [questioned, *known])
        profiles, ratios = Profiles(self._whitenings, self._grams.profile(streams)), self._population.ratios
        rows = np.arange(len(words))
        asked, theirs = rows == 0, (rows > 0) & (words > 0)
        spread = [
            float(ratios.score(profiles.cosines(rows == row, theirs & (rows != row))))
            for row in rows[theirs & (words >= FEWEST_WORDS)]
            if words[theirs & (rows != row)].sum() >= FEWEST_WORDS
        ]
        score = float(ratios.score(profiles.cosines(asked, theirs))) if words[0] and theirs.any() else 0.0
        declined = Verification(
            case=case,
            score=score,
            log10_lr=None,
            same_author=None,
            reason=self._too_short(words),
            conclusion=None,
            words=int(words[0]),
            known_words=int(words[1:].sum()),
            known_texts=int(theirs.sum()),
            shared_words=shared,
            known_score_low=min(spread, default=None),
            known_score_high=max(spread, default=None),
            evidence_for=[],
            evidence_against=[],
            reference=self.reference,
        )
        if declined.reason:
            return declined
        both_sides = np.append(1, profiles.words[1:] / profiles.words[1:].sum()) / 2
        strange = profiles.strangeness(self._population, both_sides)
        if strange >= 1:
            return replace(declined, reason=UNLIKE)
        sizes = np.array([[profiles.words[0], profiles.words[theirs].sum(), theirs.sum()]])
        ratio = float(ratios.log10(np.array([score]), sizes)[0])
        ratio *= min(1, 2 * (1 - strange))  # The ratio fades as the case nears that limit, and does not jump.
        evidence_for, evidence_against = profiles.habits(asked, theirs, self._population.rates)
        return replace(
            declined,
            log10_lr=ratio,
            same_author=ratio > 0 if strength(ratio) else None,
            reason=None if strength(ratio) else INCONCLUSIVE,
            conclusion=conclusion(ratio, ratios.writers),
            evidence_for=evidence_for,
            evidence_against=evidence_against,
        )

    def _too_short(self, words: np.ndarray) -> str | None:
        for side, count in (("the questioned text", words[0]), ("the known side", words[1:].sum())):
            if count < self._needed:
                return TOO_SHORT.format(side=side, words=plural(int(count), "word"), needed=self._needed)
        return None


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
    found: Iterable[Sides] = (
        named_cases(asked, theirs, reading) if cases is None else listed_cases(os.fspath(cases), reading)
    )
    results = []
    with stage("verify", None) as advance:
        for sides in found:
            results.append(verifier.verify(sides.questioned, sides.known, case=sides.case))
            advance(1)
    if not results:
        raise InputError(f"{cases or ' '.join(asked)} has no cases")
    return results
