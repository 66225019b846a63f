"""Who wrote each text, how sure that is, or why no one is named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylo_spark.corpus import named_authors
from stylo_spark.kernels.compiled import F64
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.search.pairs import NOBODY, leaders
from stylo_spark.methods.style.constants import CLOSE
from stylo_spark.methods.style.limits import Mask, Ratios
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.settings import VerdictSettings

NAMED = -1
MOST_LACKING = 10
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


def decide(
    model: StyleModel, ratios: Ratios, words: Rows, known: Rows, allowed: Mask, settings: VerdictSettings
) -> Verdicts:
    """Applies Bayes's rule. The prior is `settings.strangers`, and equal shares of the rest for candidates.

    `ratios` are of texts against authors, `known` is each text's label, and `allowed` marks its candidates.
    """
    rows, short = np.arange(len(words)), words < settings.min_words
    best, runner_up = leaders(np.where(allowed, ratios.scores, -np.inf), 2).T
    if not model.is_tried:
        reason = np.where(short, TOO_SHORT, ONE_AUTHOR if allowed.shape[-1] == 1 else TOO_SMALL)
        return replace(no_verdicts(len(best)), best=best, runner_up=runner_up, reason=reason)

    likelihoods, candidates = np.exp(ratios.logs), allowed & np.isfinite(ratios.scores)
    prior = (1 - settings.strangers) / candidates.sum(axis=1).clip(1)
    # A floor keeps a candidate in the running, but speaks for no one who has a rival.
    alone = candidates.sum(axis=1) == 1
    first, second = (
        prior * np.where(each == NOBODY, 0, likelihoods[rows, each] + alone * ratios.floors[rows, each])
        for each in (best, runner_up)
    )
    fitting, lacking = (prior * (each * allowed).sum(axis=1) for each in (likelihoods, ratios.floors))
    # A stranger may be anyone, share a candidate's subject, be another author of the corpus, or be a double.
    subject = ((ratios.discounts - 1) * candidates).sum(axis=1) / candidates.sum(axis=1).clip(1)
    outsiders = (likelihoods * ~allowed).sum(axis=1) / model.population.writers
    anyone = settings.strangers * (1 + subject + outsiders)
    double = settings.strangers * ratios.doubles[:, 0] * fitting / prior
    # A label is a second opinion: where it is no candidate, the set is not closed after all.
    is_open = ~(settings.closed & ((known == NOBODY) | candidates[rows, known]))
    among, stranger = np.where(best == NOBODY, np.nan, fitting + lacking), is_open * (anyone + double)
    total = among + stranger
    an_outsider = is_open & ((likelihoods * ~allowed).max(axis=1) > model.population.writers)
    reasons = [
        (short, TOO_SHORT),
        (~allowed.any(axis=-1), NO_AUTHOR),
        (best == NOBODY, TOO_SMALL),
        (first / total >= settings.threshold, NAMED),
        ((ratios.printed & candidates).any(axis=1), EDITION),
        (ratios.unlike[rows, best] | ((lacking > fitting) & ~an_outsider), ANOTHER_KIND),
        (is_open & (anyone > among), NO_FIT),
        (second >= CLOSE * first, TOO_CLOSE),
        (first / (total - is_open * double) >= settings.threshold, FEW_RIVALS),
    ]
    reason = np.select([holds for holds, _ in reasons], [reason for _, reason in reasons], UNSURE)
    without_kind = (reason == ANOTHER_KIND)[:, None] & allowed & (ratios.unlike | (ratios.floors > 0))
    return Verdicts(
        best=best,
        runner_up=runner_up,
        probability=first / total,
        closed_probability=first / among,
        runner_up_probability=np.where(runner_up == NOBODY, np.nan, second / total),
        stranger_probability=stranger / total,
        reason=reason,
        lacking=leaders(np.where(without_kind, ratios.scores, -np.inf), MOST_LACKING),
    )
