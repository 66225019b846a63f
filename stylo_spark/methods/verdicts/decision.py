"""Who wrote each text, how sure that is, or why no one is named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stylo_spark.corpus import named_authors
from stylo_spark.kernels.compiled import F64
from stylo_spark.kernels.ranking import keep_highest
from stylo_spark.methods.distances.method import Cosines
from stylo_spark.methods.features.tally import Rows, Tally, row_sums
from stylo_spark.methods.search.pairs import NOBODY, Nearest
from stylo_spark.methods.verdicts import verdict
from stylo_spark.methods.verdicts.calibration import Calibration
from stylo_spark.methods.verdicts.kinds import COMPARABLE, lacks_kind
from stylo_spark.methods.verdicts.trials import Standings
from stylo_spark.methods.verdicts.verdict import Verdicts, no_verdicts
from stylo_spark.settings import VerdictSettings

EVEN = 0.5  # the most that can be said for an author whom the letters or their own range speak against
DISPUTED = 2 / 3  # the same for a disputed author, given that a candidate wrote the text
CLEAR = 0.8  # from this chance, or down to its opposite, a text clearly fits or does not
OVERRULING_ODDS = 19  # at which the letters have an answer of their own, and do not merely lean
# How likely a candidate is to write a kind that they are not known for, against one who is known for it.
OUT_OF_KIND = 0.25
CLOSE = 1 / 3  # a runner-up with this share of the best author's chance makes it too close to call


@dataclass
class Case:
    """All that is known of some texts."""

    compared: Cosines
    letters: Cosines  # by letters alone
    words: Tally
    gaps: F64 | None  # in kind, to each author's nearest work, if that is known

    def without(self, authors: Rows) -> "Case":
        """As if each text's author were not in the corpus."""
        gone = np.arange(self.letters.cosines.shape[1]) == authors[:, None]
        whole, letters = (
            replace(each, cosines=np.where(gone, -np.inf, each.cosines))
            for each in (self.compared, self.letters)
        )
        return replace(self, compared=whole, letters=letters)


def candidates_among(authors: Sequence[str], asked: Sequence[str]) -> NDArray[np.bool_]:
    """Which authors are candidates: all of them, if none is asked for."""
    named = set(named_authors(asked, authors))
    return np.array([name in named or not asked for name in authors], bool)


def leaders(scores: F64, top: int) -> Rows:
    """Each row's highest columns, ties going to the first; NOBODY where no finite score is left."""
    found = Nearest.empty(len(scores), top)
    keep_highest(np.ascontiguousarray(scores, float), found.distances, found.numbers)
    return found.numbers


def standings(compared: Cosines, order: Rows, tokens: Tally) -> Standings:
    return Standings(
        cosines=np.where(order == NOBODY, -np.inf, np.take_along_axis(compared.cosines, order, 1)),
        author_norms=np.take_along_axis(compared.author_norms, order, 1),
        text_norms=compared.text_norms,
        words=tokens.totals.clip(1).astype(float),
        coverage=row_sums(tokens.counts) / tokens.totals.clip(1),
    )


def decide(
    case: Case, known: Rows, allowed: NDArray[np.bool_], calibration: Calibration, settings: VerdictSettings
) -> Verdicts:
    """`known` is each text's label, and `allowed` marks the corpus's authors who are candidates."""
    cosines = np.where(allowed, case.compared.cosines[:, : len(allowed)], -np.inf)
    letters = np.where(allowed, case.letters.cosines[:, : len(allowed)], -np.inf)
    short, words = case.words.totals < settings.min_words, case.words.totals.clip(1).astype(float)
    if not calibration.lengths:
        # With no trials to say how clear the letters are, they choose.
        best, runner_up = leaders(letters, 2).T
        reason = np.where(
            short, verdict.TOO_SHORT, verdict.ONE_AUTHOR if len(allowed) == 1 else verdict.TOO_SMALL
        )
        return replace(no_verdicts(len(best)), best=best, runner_up=runner_up, reason=reason)

    rows, order = np.arange(len(words)), leaders(cosines, 2)
    anyone = order[:, 0] != NOBODY
    cosines[~anyone, 0] = letters[~anyone, 0] = 0
    chances = calibration.closed_probabilities(cosines, words)
    ranking = _ranking(chances, letters, order, words, calibration)
    fit, (best, runner_up) = _fit(case, ranking, calibration), ranking.order.T
    # The chance that the text fits a candidate: by the trials, and within what the corpus can show.
    fits = np.minimum(1, fit.chance / ranking.chances[:, 0])
    most = np.minimum(fit.most, np.where(fit.outside | ranking.disputed | fit.disputed, EVEN, 1))
    among = np.minimum(fits, most / ranking.chances[:, 0])

    # A candidate with no work of this kind may fit no better than a stranger does, so cannot be excluded.
    lacking = np.isfinite(cosines) * (0 if case.gaps is None else lacks_kind(case.gaps[:, : len(allowed)]))
    share = lacking.sum(axis=1) / np.isfinite(cosines).sum(axis=1)
    odds = OUT_OF_KIND * share * (1 - settings.strangers) / settings.strangers
    unseen = (1 - among) * odds / (1 + odds)
    stranger = np.minimum(1 - among - unseen, 1 - calibration.at(words, "doubt"))
    # Across kinds, the cosines are worth about half as much. They never make anyone likelier than not.
    claims = lacking * np.sqrt(chances)
    parts = np.take_along_axis(claims, ranking.order, 1).T / claims.sum(axis=1).clip(1e-9)
    seen = (1 - stranger - unseen) * ranking.chances.T
    first, second = np.minimum(seen + unseen * parts, np.maximum(seen, EVEN)) / (1 - stranger)

    # A label is a second opinion: where it is no candidate, the set is not closed after all.
    closed = settings.closed & ((known == NOBODY) | np.isfinite(cosines[rows, known]))
    stranger = np.where(closed, 0, stranger)
    probability, reach = (1 - stranger) * first, max(length.named for length in calibration.lengths)
    reasons = [
        (short, verdict.TOO_SHORT),
        (~anyone, verdict.TOO_SMALL),
        (probability >= settings.threshold, verdict.NAMED),
        (ranking.overruled | fit.disputed | (ranking.disputed & (fits >= EVEN)), verdict.EDITION),
        (calibration.at(words, "named") < reach / 2, verdict.TOO_SHORT),
        ((lacking[rows, best] > EVEN) | ((share > EVEN) & ((fits < EVEN) | closed)), verdict.ANOTHER_KIND),
        ((fits < EVEN) & ~closed, verdict.NO_FIT),
        (fit.outside & ~closed, verdict.OUTSIDE),
        (second >= CLOSE * first, verdict.TOO_CLOSE),
        ((fit.most < settings.threshold) & ~closed, verdict.FEW_RIVALS),
    ]
    return Verdicts(
        best=best,
        runner_up=runner_up,
        probability=np.where(anyone, probability, np.nan),
        closed_probability=np.where(anyone, first, np.nan),
        runner_up_probability=np.where(runner_up != NOBODY, (1 - stranger) * second, np.nan),
        stranger_probability=np.where(anyone, stranger, np.nan),
        reason=np.select([holds for holds, _ in reasons], [reason for _, reason in reasons], verdict.UNSURE),
    )


class _Ranking(NamedTuple):
    order: Rows  # (n, 2) the best candidate and the runner-up
    chances: F64  # (n, 2) theirs, if a candidate wrote the text
    disputed: NDArray[np.bool_]  # the letters alone prefer another candidate than all the views do
    overruled: NDArray[np.bool_]  # and so clearly that they have chosen


def _ranking(chances: F64, letters: F64, order: Rows, words: F64, calibration: Calibration) -> _Ranking:
    rows, by_letters = np.arange(len(order)), calibration.letters or calibration
    theirs, ours = letters.argmax(axis=1), order[:, 0]
    lead = np.where(ours == NOBODY, 0, letters[rows, theirs] - letters[rows, ours])
    disputed = lead > 0
    overruled = disputed & (by_letters.at(words, "sharpness") * lead >= np.log(OVERRULING_ODDS))
    order = np.where(overruled[:, None], np.column_stack([theirs, ours]), order)
    found = np.take_along_axis(chances, order, 1)
    if overruled.any():
        own = by_letters.closed_probabilities(letters[overruled], words[overruled])
        found[overruled] = np.take_along_axis(own, order[overruled], 1)
    # Either answer may be the right one, so what the best author loses goes to the runner-up.
    doubted = np.where(disputed, (found[:, 0] - DISPUTED).clip(0), 0)
    return _Ranking(order, found + doubted[:, None] * [-1, 1], disputed, overruled)


class _Fit(NamedTuple):
    chance: F64  # that the best author wrote the text, by the trials
    disputed: NDArray[np.bool_]  # the letters alone clearly say the opposite
    outside: NDArray[np.bool_]  # of the range of the author's own texts
    most: F64  # that so few comparable rivals can support


def _fit(case: Case, ranking: _Ranking, calibration: Calibration) -> _Fit:
    best = ranking.order[:, 0]
    # Authors who are not candidates still show how well a stranger can fit.
    others = np.isfinite(case.compared.cosines) & (np.arange(case.compared.cosines.shape[1]) != best[:, None])

    def judged(compared: Cosines, by: Calibration) -> tuple[F64, NDArray[np.bool_]]:
        texts = standings(compared, ranking.order, case.words)
        own = np.where(best == NOBODY, 0, texts.cosines[:, 0])
        rival = np.where(others, compared.cosines, -np.inf).max(axis=1)
        return by.open_probability(own, rival, texts.author_norms[:, 0], texts), own < by.lowest(
            texts.words, best
        )

    chance, outside = judged(case.compared, calibration)
    by_letters, outside_by_letters = judged(case.letters, calibration.letters or calibration)
    disputed = np.where(chance < EVEN, by_letters >= CLEAR, by_letters <= 1 - CLEAR)
    rivals = np.inf if case.gaps is None else ((case.gaps <= COMPARABLE) & others).sum(axis=1)
    return _Fit(
        np.select([ranking.overruled, disputed], [by_letters, EVEN], chance),
        disputed,
        np.where(ranking.overruled, outside_by_letters, outside),
        1 - np.full(len(best), 0.5) ** (rivals + 1),  # each rival halves the doubt about an outsider
    )
