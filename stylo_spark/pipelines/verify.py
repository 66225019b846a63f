"""Did the author of the known texts write this one? It needs no engine, and stores nothing."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from stylo_spark.configuration import changed_settings, read_settings
from stylo_spark.corpus.cases import Case, Other, listed_cases, named_cases, other_writers
from stylo_spark.corpus.records import Text, content_id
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
from stylo_spark.progress import plural, stage
from stylo_spark.report import chosen_place
from stylo_spark.report.case.page import Exhibit, digest_of, write_case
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
            # A text of the reference is of its kind, and must be judged by a model that has not seen it.
            asked, *theirs = (self._run and self._run.style_without(each) for each in whole.shingles.digests)
            model = asked or (self._model if any(theirs) else self._abroad)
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
        )
        first = np.zeros(1, int)
        return Examined(
            verification, found, writers, (self._counter.streams([whole]).take(first), streams.take(first))
        )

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


def verify(
    questioned: Path | Iterable[Path] = (),
    known: Path | Iterable[Path] = (),
    *,
    cases: Path | None = None,
    reference: Path | None = None,
    others: Path | Iterable[Path] = (),
    report: Path | None = None,
    settings: Mapping[str, object] | None = None,
) -> list[Verification]:
    """Judges each `questioned` file against the `known` files and folders, or else each of `cases`.

    reference: the OUT of a run on comparable writers. Without it, the built-in English one is used.
    others: files and folders of texts of the same kind by other people. They need no labels.
    report: where to write the case as one HTML page. There must be one case.
    settings: those of the section `input`, by key, such as {"input.encodings": "cp1250"}.
    """
    asked, theirs, strangers = (
        [os.fspath(path) for path in ([each] if isinstance(each, Path) else each or ())]
        for each in (questioned, known, others)
    )
    if not (asked and theirs) if cases is None else asked or theirs:
        raise InputError("give FILE with --known, or else --cases")
    read = read_settings(None, settings or {})
    writers = other_writers(strangers, asked + theirs, read.input) if strangers else None
    verifier, results = Verifier(reference, writers), []
    found: Iterable[Case] = (
        named_cases(asked, theirs, read.input)
        if cases is None
        else listed_cases(os.fspath(cases), read.input)
    )
    if report is not None:
        chosen_place(os.fspath(report))
        if cases is not None or len(found := list(islice(found, 2))) > 1:
            raise InputError("--report writes the page of one case: give one questioned text with --known")
    with stage("verify", None) as advance:
        for each in found:
            results.append((examined := verifier.examine(each)).verification)
            advance(1)
    if not results:
        raise InputError(f"{cases or ' '.join(asked)} has no cases")
    if report is not None:
        given = {
            "--known": theirs,
            "--others": strangers,
            "--reference": [os.fspath(reference)] if reference else [],
        }
        given |= {"--set": changed_settings(read.model_dump(mode="json")), "--report": ["case.html"]}
        options = (word for option, values in given.items() for value in values for word in (option, value))
        command = shlex.join(["stylo-spark", "verify", *asked, *options])
        write_case(_exhibit(each, examined, writers or (), command), os.fspath(report))
    return results


def _exhibit(case: Case, examined: Examined, others: Sequence[Other], command: str) -> Exhibit:
    found, (first, *known) = examined.verification, case.read
    name = first.doc_id if isinstance(first, Text) else case.case
    hashes, alike = [sha for each in others for sha in each.hashes], len(found.others_like_known)
    warning = (
        f"Of the other writers, {alike} read{'s' * (alike == 1)} like the known author. If any such text is "
        "theirs, this answer is unreliable, and the comparison should be made again without it."
    )
    return Exhibit(
        text=name,
        person="the known author",
        weighing=examined.weighing,
        reason=found.reason,
        writers=examined.writers,
        whole=examined.versions[0],
        own=examined.versions[1],
        words=found.words,
        shared_words=found.shared_words,
        known_words=found.known_words,
        known_texts=found.known_texts,
        files=[
            (name, getattr(first, "sha256", "")),
            *((each.doc_id, each.sha256) for each in known if isinstance(each, Text)),
        ],
        sets=[(f"{plural(len(hashes), 'text')} together", digest_of(hashes))] if hashes else [],
        commands=[command],
        remarks=[warning] if alike else [],
        notices=[first.notice] if isinstance(first, Text) and first.notice else [],
    )
