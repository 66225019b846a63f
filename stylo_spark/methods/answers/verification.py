"""Weighs one case: against a reference, or among a few texts by other people."""

from typing import NamedTuple

import numpy as np

from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.markers.languages import languages_of
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import Words
from stylo_spark.methods.answers.evidence import Habit, habits
from stylo_spark.methods.features.grams import Grams, counts_of, vectors_of
from stylo_spark.methods.features.tally import Features, sum_by, take
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.others import ratios_among
from stylo_spark.methods.style.outcomes import Standing
from stylo_spark.methods.style.whitening import Whitening

QUESTIONED, KNOWN, FIRST_OTHER = range(3)  # the sides


class Weighing(NamedTuple):
    """What the model makes of a case."""

    score: float = 0
    log10_lr: float = np.nan  # NaN if it is declined
    false_alarm: float = np.nan
    own_scores: tuple[float, ...] = ()  # of some known texts, each against the rest
    evidence: tuple[list[Habit], list[Habit]] = [], []  # for and against
    grams: Grams | None = None  # whose markers those are
    standing: Standing = Standing(np.zeros(0), np.zeros(0))
    alike: tuple[int, ...] = ()  # the sides, of the others, that may be the known author's


def against_reference(model: StyleModel, texts: Features, side: Rows, tried: Rows) -> Weighing:
    """Weighs the texts on the two sides. The known texts in `tried` are also scored against the rest."""
    sides = sum_by(texts, side, 2)
    ratios = model.compare_each(take(sides, np.array([QUESTIONED])), take(sides, np.array([KNOWN])))
    found = Weighing(float(ratios.scores[0]), float(ratios.log10()[0]))
    if len(tried):
        own = take({family: texts[family] for family in model.grams.compared}, tried)
        rest = {family: sides[family][np.full(len(tried), KNOWN)] - tally for family, tally in own.items()}
        found = found._replace(own_scores=tuple(model.compare_each(own, rest).scores.tolist()))
    if np.isnan(found.log10_lr):
        return found
    outcomes, words = model.calibrations.outcomes, sides[counts_of(Words.name)].totals.astype(float)
    return found._replace(
        false_alarm=float(outcomes.false_alarms(ratios.scores, words[:1], words[1:])[0]),
        evidence=habits(model.grams, model.space.whitenings, model.population.rates, sides),
        grams=model.grams,
        standing=outcomes.near(*words),
    )


def among_others(reference: StyleModel, streams: Streams, side: Rows, tried: Rows) -> Weighing:
    """Does the same where each further side is another writer, with markers chosen from these texts."""
    lent, n, languages = reference.grams, int(side.max()) + 1, languages_of(streams)
    options = lent.blocks, Words.size, lent.excluded.to_pylist(), lent.punctuation
    grams, others = Grams.choose(streams, *options, languages), np.arange(FIRST_OTHER, n)
    texts, as_lent = grams.profile(streams, None, languages), reference.profile(streams, languages)
    # After the n sides come the texts in `tried`, and then the known side without each.
    own, alone = n + np.arange(len(tried)), tried[:, None] == np.arange(len(side))
    members = np.vstack([np.arange(n)[:, None] == side, alone, (side == KNOWN) & ~alone])
    pairs: list[tuple] = [(QUESTIONED, KNOWN), *((other, KNOWN) for other in others)]
    pairs += [*zip(own, own + len(tried), strict=True), *((QUESTIONED, other) for other in others)]
    ratios = ratios_among(reference, texts, as_lent, members, np.array(pairs).T, others)
    log10, strangers, true = (
        ratios.log10(),
        1 + np.arange(len(others)),
        1 + len(others) + np.arange(len(tried)),
    )
    found = Weighing(float(ratios.scores[0]), float(log10[0]), own_scores=tuple(ratios.scores[true].tolist()))
    if np.isnan(found.log10_lr):
        return found
    usual = sum_by(texts, np.where(side >= FIRST_OTHER, 0, NOBODY), 1)
    plain = {block: Whitening.plain(usual[vectors_of(block)].rates().toarray()[0]) for block in grams.blocks}
    rates = {view: 1000 * usual[counts_of(view)].rates().toarray()[0] for _, view, _ in grams.shown}
    return found._replace(
        evidence=habits(grams, plain, rates, sum_by(texts, np.where(side < FIRST_OTHER, side, NOBODY), 2)),
        grams=grams,
        standing=Standing(*(np.sort(np.nan_to_num(log10[rows])) for rows in (true, strangers))),
        alike=tuple(others[log10[strangers] > np.log10(len(others))].tolist()),  # Each of them is one try.
    )
