"""Who wrote each text, how sure that is, or why no one is named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylo_spark.corpus import named_authors
from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.answers.ranking import MOST_LACKING, Ranking
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.style.constants import CLOSE
from stylo_spark.methods.style.limits import Mask
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.settings import VerdictSettings

NAMED = -1
REASONS = (
    "too short: at this length the corpus's authors cannot be told from strangers",
    "no candidate fits: the author is probably not among them",
    "too close to call: more than one candidate fits",
    "corpus too small: it needs at least four works by authors who have two or more each",
    "only one known author: add texts by other writers of the same kind to compare with",
    "no known author: label some texts, in its pool if it has one, to have candidates",
    "not sure enough: the best author fits, but a similar writer outside the corpus might too",
    "depends on the edition: the letters alone give another answer than they do with the punctuation",
    "another kind of text: add texts of this kind by the candidates who have none",
    "too few rivals: add texts of this kind by other writers, or give a reference",
)
TOO_SHORT, NO_FIT, TOO_CLOSE, TOO_SMALL, ONE_AUTHOR, NO_AUTHOR, UNSURE, EDITION, ANOTHER_KIND, FEW_RIVALS = (
    range(10)
)


@dataclass
class Verdicts:
    """Authors by number, or NOBODY; probabilities are NaN where the corpus cannot give any."""

    best: Rows
    runner_up: Rows
    probability: F64
    closed_probability: F64
    runner_up_probability: F64
    stranger_probability: F64
    reason: Rows  # an index into REASONS, or NAMED
    lacking: Rows  # (n, MOST_LACKING) for ANOTHER_KIND: the nearest candidates who have none of the kind

    @property
    def named(self) -> Rows:
        """The best author where one is named, and NOBODY elsewhere."""
        return np.where(self.reason == NAMED, self.best, NOBODY)


def no_verdicts(n: int) -> Verdicts:
    """Gives the verdicts of a corpus with no author."""
    nobody, unknown = np.full(n, NOBODY), np.full(n, np.nan)
    lacking = np.full((n, MOST_LACKING), NOBODY)
    return Verdicts(nobody, nobody, unknown, unknown, unknown, unknown, np.full(n, NO_AUTHOR), lacking)


def candidates_among(authors: Sequence[str], asked: Sequence[str]) -> Mask:
    """Marks the authors who are candidates: all of them, if none is asked for."""
    return np.isin(authors, named_authors(asked, authors)) if asked else np.ones(len(authors), bool)


def decide(model: StyleModel, ranking: Ranking, words: Rows, settings: VerdictSettings) -> Verdicts:
    """Applies Bayes's rule. The prior is `settings.strangers`, and candidates share the rest equally."""
    short, totals, ratios = words < settings.min_words, ranking.totals, ranking.ratios
    best, runner_up = ranking.leaders.numbers.T[:2]
    if not model.is_tried:
        reason = np.where(short, TOO_SHORT, ONE_AUTHOR if ranking.authors == 1 else TOO_SMALL)
        return replace(no_verdicts(len(best)), best=best, runner_up=runner_up, reason=reason)

    prior = (1 - settings.strangers) / totals.candidates.clip(1)
    # A floor keeps a candidate in the running, but speaks for no one who has a rival.
    first, second = prior * (np.exp(ratios.logs).T[:2] + (totals.candidates == 1) * ratios.floors.T[:2])
    fitting, lacking = prior * totals.likelihoods, prior * totals.floors
    # A stranger may be anyone, share a candidate's subject, be another author of the corpus, or be a double.
    subject = totals.discounts / totals.candidates.clip(1)
    anyone = settings.strangers * (1 + subject + totals.outsiders / model.population.writers)
    double = settings.strangers * ranking.doubles * totals.likelihoods
    # A label is a second opinion: where it is no candidate, the set is not closed after all.
    is_open = ranking.label_open | (not settings.closed)
    among, stranger = np.where(best == NOBODY, np.nan, fitting + lacking), is_open * (anyone + double)
    total = among + stranger
    an_outsider = is_open & (totals.likeliest_outsider > model.population.writers)
    reasons = [
        (short, TOO_SHORT),
        (totals.asked == 0, NO_AUTHOR),
        (best == NOBODY, TOO_SMALL),
        (first / total >= settings.threshold, NAMED),
        (totals.printed > 0, EDITION),
        (ratios.unlike[:, 0] | ((lacking > fitting) & ~an_outsider), ANOTHER_KIND),
        (is_open & (anyone > among), NO_FIT),
        (second >= CLOSE * first, TOO_CLOSE),
        (first / (total - is_open * double) >= settings.threshold, FEW_RIVALS),
    ]
    reason = np.select([holds for holds, _ in reasons], [reason for _, reason in reasons], UNSURE)
    return Verdicts(
        best=best,
        runner_up=runner_up,
        probability=first / total,
        closed_probability=first / among,
        runner_up_probability=np.where(runner_up == NOBODY, np.nan, second / total),
        stranger_probability=stranger / total,
        reason=reason,
        lacking=np.where((reason == ANOTHER_KIND)[:, None], ranking.lacking.numbers, NOBODY),
    )
