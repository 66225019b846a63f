"""The one place that holds a ratio back, or declines it, for what the trials cannot show."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.methods.style.calibration import Calibrations
from stylo_spark.methods.style.constants import MODERN, OTHER_GENRE, OUT_OF_GENRE, SAME_GENRE, SAME_SUBJECT
from stylo_spark.methods.style.genres import GenreProfiles, genre_gaps
from stylo_spark.methods.style.population import Population
from stylo_spark.methods.style.space import Pairs, Sides

Mask = NDArray[np.bool_]


@dataclass
class Ratios:
    """Likelihood ratios of some pairs: one person wrote both sides, against two of the population did."""

    scores: F64  # how alike the sides are, on the scale of a cosine; -inf where there is no known side
    logs: F32  # natural logarithms, as far as the trials go
    subject: F32  # how much likelier the pair is from a stranger who shares the subject than from any
    floors: F32  # what is added to a ratio, since the known side lacks the questioned one's genre
    doubles: F64  # the chance that a stranger writes just like the known side, which no trial would show
    printed: Mask  # only the punctuation speaks for one writer, and the words say otherwise
    unlike: Mask  # There is no ratio: the sides differ in language, or the population is of another kind.
    known_words: F32

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> "Ratios":
        """Makes places for pairs that have no known side yet."""
        logs, subject, floors, known_words = (np.full(shape, each, np.float32) for each in (-np.inf, 1, 0, 1))
        no = np.zeros(shape, bool)
        return cls(
            np.full(shape, -np.inf), logs, subject, floors, np.zeros(shape), no, no.copy(), known_words
        )

    @property
    def discounts(self) -> F64:
        """What the subject divides each ratio by. It may explain a likeness, but is no sign of two hands."""
        return 1 + SAME_SUBJECT * (np.minimum(self.subject, np.exp(self.logs).clip(1) / SAME_SUBJECT**2) - 1)

    def log10(self, discounts: F64 | None = None) -> F64:
        """Gives each ratio's common logarithm within all its limits, or NaN where it is declined."""
        ratios = np.exp(self.logs, dtype=float)
        strangers = (self.discounts if discounts is None else discounts) + self.doubles * ratios
        declined = self.unlike | (self.doubles == 1) | np.isinf(self.scores)
        return np.log10(np.where(declined, np.nan, (ratios + self.floors) / strangers))

    def log10_of_sums(self) -> F64:
        """Gives `log10` for sides of many passages, which overlap in subject more than any trial does."""
        return self.log10(np.sqrt(self.discounts))

    def at(self, cells: tuple) -> "Ratios":
        """Picks some pairs."""
        return Ratios(*(getattr(self, field.name)[cells] for field in fields(self)))

    def beside(self, others: "Ratios") -> "Ratios":
        """Adds further columns."""
        return Ratios(*map(np.hstack, zip(vars(self).values(), vars(others).values(), strict=True)))

    def put(self, cells: tuple, others: "Ratios") -> None:
        """Replaces some pairs."""
        for field in fields(self):
            if (table := getattr(self, field.name)).flags.writeable:  # Others depend on one side alone.
                table[cells] = getattr(others, field.name)

    def without(self, gone: Mask) -> "Ratios":
        """Gives the same ratios, as if these known sides did not exist."""
        scores, logs = (np.where(gone, -np.inf, each) for each in (self.scores, self.logs))
        return replace(self, scores=scores, logs=logs, floors=self.floors * ~gone)


def calibrated(pairs: Pairs, calibrations: Calibrations, writers: int, trust: F64 | float = 1) -> Ratios:
    """Calibrates some pairs, within what trials by so many writers can show. `trust` fades a ratio."""
    whole, by_words = calibrations.whole, pairs.by_words()
    # With no labels there were no trials, and each work stands for a writer.
    works = whole.works or writers
    strangers = works * max(1, writers - 1)

    # A printer may have set the punctuation. It counts for no more than one stranger in all that were tried.
    words = calibrations.by_words.log_ratios(by_words)
    punctuation = whole.log_ratios(pairs) - words
    logs = words + _within(punctuation, strangers, strangers)
    on_subject = logs - words + calibrations.on_subject.log_ratios(by_words)
    printed = (punctuation > np.log(strangers)) & (words < 0) & (words + punctuation > 0)
    scores, nothing = whole.scores(logs.astype(float)), np.zeros_like(logs)

    # A ratio fades as the trials get fewer, and as a side gets shorter than any of them.
    ample = (
        np.minimum(1, side.words / whole.least[0], dtype="f") for side in (pairs.questioned, pairs.known)
    )
    trust = np.multiply(trust, whole.trust * np.minimum(*ample), dtype="f")
    # n trials cannot show that anything is rarer than one in n.
    logs, on_subject = (_within(each * trust.clip(1e-6), works + 1, strangers) for each in (logs, on_subject))
    known_words = np.broadcast_to(pairs.known.words, logs.shape).astype(np.float32)
    return Ratios(scores, logs, np.exp(logs - on_subject), nothing, nothing, printed, trust == 0, known_words)


def limited(
    pairs: Pairs,
    sides: tuple[Sides, Sides],
    calibrations: Calibrations,
    population: Population,
    abroad: bool,
    rivals: F64,
) -> Ratios:
    """Calibrates some pairs of sides, and applies every limit. `rivals` is as for `within_genre`."""
    questioned, known = sides
    crossed = pairs.cosines.ndim == 3
    down = np.s_[:, None] if crossed else np.s_[:]
    # A ratio fades as the pair leaves the population: by its period, or along the axes that are damped.
    away = (questioned.modernity[down] + known.modernity) / MODERN
    if abroad:
        away = np.maximum(away, pairs.drifts.sum(axis=0) / sum(calibrations.whole.spread.drifts))
    language = questioned.language
    shared = known.languages.T[language] if crossed else known.languages[np.arange(len(language)), language]
    trust = faded(away) * (shared > 0) * (language < known.languages.shape[1] - 1)[down]
    found = calibrated(pairs, calibrations, population.writers, trust)
    # Two cosines differ by at most 2, so a writer of the text's language comes before any other.
    found.scores -= 2 * (shared == 0)
    return within_genre(found, questioned.counts, known.counts, rivals, population.genres, population.writers)


def within_genre(
    found: Ratios, questioned: F64, known: F64, rivals: F64, genres: GenreProfiles, writers: int
) -> Ratios:
    """Adds the limits that genres set. The sides are given by their `Sides.counts`.

    `rivals` is what `genres` gives for the questioned sides.
    """
    crossed = found.logs.ndim == 2
    gaps = genre_gaps(questioned, known, crossed) / genres.unit
    floors = OUT_OF_GENRE * ((gaps - SAME_GENRE) / (OTHER_GENRE - SAME_GENRE)).clip(0, 1)
    # Only writers of the text's kind show how near a stranger may come. Each pair of writers is one try.
    doubles = 1 / (1 + writers * (writers - 1) * rivals)
    doubles = np.broadcast_to(doubles[:, None] if crossed else doubles, floors.shape)
    return replace(found, floors=floors.astype(np.float32, copy=False), doubles=doubles)


def faded(away: F64) -> F64:
    """Gives the trust in a pair so far from its population: whole up to 1, and none from 2."""
    return (2 - away).clip(0, 1)


def _within(logs: F32, lowest: float, highest: float) -> F32:
    """Bends log ratios, so that they stay between 1 / lowest and highest."""
    ratios = np.exp(logs.clip(-80, 80))
    return np.log((ratios + 1 / lowest) / (1 + ratios / highest))
