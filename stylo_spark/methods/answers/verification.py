"""Weighs one case: against a reference, or among a few texts by other people."""

from typing import NamedTuple

import numpy as np

from stylo_spark.kernels.compiled import NOBODY, Rows
from stylo_spark.markers.streams import Streams
from stylo_spark.markers.views import SUBJECT, Words
from stylo_spark.methods.answers.evidence import Habit, habits
from stylo_spark.methods.features.grams import LANGUAGES, Grams, counts_of, vectors_of
from stylo_spark.methods.features.products import all_products
from stylo_spark.methods.features.tally import Features, sum_by, take
from stylo_spark.methods.style.genres import GenreProfiles
from stylo_spark.methods.style.limits import calibrated, within_genre
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.others import pairs_from, standard_scores, untried
from stylo_spark.methods.style.outcomes import Standing
from stylo_spark.methods.style.space import pairs_of, word_counts
from stylo_spark.methods.style.whitening import Whitening

QUESTIONED, KNOWN, FIRST_OTHER = range(3)  # the sides


class Weighing(NamedTuple):
    """What the model makes of a case."""

    score: float = 0
    log10_lr: float = np.nan  # NaN if it is declined
    false_alarm: float = np.nan
    own_scores: tuple[float, ...] = ()  # of some known texts, each against the rest
    evidence: tuple[list[Habit], list[Habit]] = [], []  # for and against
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
        standing=outcomes.near(*words),
    )


def among_others(reference: StyleModel, streams: Streams, side: Rows, tried: Rows) -> Weighing:
    """Does the same where each further side is another writer. All the texts are of one language.

    The markers are the case's own. A reference that knows the language gives a second score in each block.
    """
    blocks, n = reference.grams.blocks, int(side.max()) + 1
    grams = Grams.choose(
        streams, blocks, Words.size, reference.grams.excluded.to_pylist(), reference.grams.punctuation
    )
    texts, others = grams.profile(streams), np.arange(FIRST_OTHER, n)
    # After the n sides come the texts in `tried`, and then the known side without each.
    own, alone = n + np.arange(len(tried)), tried[:, None] == np.arange(len(side))
    members = np.vstack([np.arange(n)[:, None] == side, alone, (side == KNOWN) & ~alone])
    shares = members * texts[vectors_of(SUBJECT)].totals.astype(float)
    shares /= shares.sum(axis=1, keepdims=True)
    pairs = np.array(
        [
            (QUESTIONED, KNOWN),
            *((other, KNOWN) for other in others),
            *zip(own, own + len(tried), strict=True),
            *((QUESTIONED, other) for other in others),
        ]
    ).T
    products = np.array([all_products(*[texts[vectors_of(block)]] * 2) for block in (*blocks, SUBJECT)])
    scores = standard_scores(shares @ products @ shares.T, pairs, others)
    lent = reference.profile(streams)
    if lent[LANGUAGES].counts[QUESTIONED, -1] == 0:
        placed = reference.space.sides(lent)
        cosines = pairs_of(placed, placed, reference.space.products(lent, lent)).cosines
        products = cosines * placed.norms.T[:, :, None] * placed.norms.T[:, None]
        scores[:-1] = (scores[:-1] + standard_scores(shares @ products @ shares.T, pairs, others)) / 2

    counts, spoken = members @ word_counts(texts), np.zeros(pairs.shape[1], int)
    ratios = calibrated(pairs_from(scores, counts[pairs, 0]), untried(blocks, len(others)), len(others))
    genres = GenreProfiles(counts[others], others, 0 * others)
    log10 = within_genre(ratios, counts[pairs[0]], counts[pairs[1]], spoken, genres, len(others)).log10()
    _, strangers, true, _ = np.split(np.arange(len(log10)), np.cumsum([1, len(others), len(tried)]))
    usual = sum_by(texts, np.where(side >= FIRST_OTHER, 0, NOBODY), 1)
    centres = {block: usual[vectors_of(block)].rates().toarray()[0] for block in blocks}
    plain = {
        block: Whitening.of(centre, np.zeros((len(centre), 1), np.float32))
        for block, centre in centres.items()
    }
    rates = {view: 1000 * usual[counts_of(view)].rates().toarray()[0] for _, view, _ in grams.shown}
    return Weighing(
        score=float(ratios.scores[0]),
        log10_lr=float(log10[0]),
        own_scores=tuple(ratios.scores[true].tolist()),
        evidence=habits(grams, plain, rates, sum_by(texts, np.where(side < FIRST_OTHER, side, NOBODY), 2)),
        standing=Standing(*(np.sort(ratios.log10()[rows]) for rows in (true, strangers))),
        # Each of the others is one try.
        alike=tuple(others[ratios.log10()[strangers] > np.log10(len(others))].tolist()),
    )
