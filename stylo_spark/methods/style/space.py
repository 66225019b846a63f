"""The space in which sides are compared. A side is a weighted sum of texts: one text, or an author."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.markers.views import SUBJECT, WORDS
from stylo_spark.methods.features.grams import LANGUAGES, VECTOR_UNIT, counts_of, vectors_of
from stylo_spark.methods.features.products import Quantised, Tiles, all_products, given_products, times
from stylo_spark.methods.features.tally import Features, Rows, Tally
from stylo_spark.methods.style.constants import GENRE_WORDS, NEAREST_SHARE
from stylo_spark.methods.style.whitening import Whitening, squares_of, whitened_norms

FOLDS = 5  # Fold number FOLDS has no labelled text, so its space is fitted to them all.


def fold_of(digests: np.ndarray) -> Rows:
    """Puts works into folds by their content, so that neither a name nor the other texts can move one."""
    return (digests % np.uint64(FOLDS)).astype(np.int8)


@dataclass
class Sides:
    """Some sides, placed in a space. All but the last four fields are linear in a side's mean vector."""

    coordinates: F32  # (n, n_blocks, k)
    offsets: F64  # (n, n_blocks)
    cohort: F32  # (n, n_blocks, n_cohort) whitened products with the cohort's unit vectors
    discriminants: F32  # (n, n_prolific)
    modernity: F32  # (n,) 0, unless the space is of old books
    squares: F64  # (n, n_blocks + 1) the last is the subject's
    weights: F64  # (n,) the sum of the roots of its texts' lengths
    counts: F64  # (n, 1 + GENRE_WORDS) of all words, and of the commonest
    languages: F64  # (n, n_languages + 1) its words in each

    def __getitem__(self, rows: Rows | slice) -> "Sides":
        return Sides(*(getattr(self, each.name)[rows] for each in fields(self)))

    @classmethod
    def stacked(cls, parts: Sequence["Sides"]) -> "Sides":
        """Puts sides one below another."""
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    @property
    def words(self) -> F64:
        """How many words of each side were counted."""
        return self.counts[:, 0].clip(1)

    @property
    def language(self) -> Rows:
        """Each side's main language."""
        return self.languages.argmax(axis=1)

    @cached_property
    def norms(self) -> F64:
        """Each side's whitened distance from the centre, in each block."""
        return whitened_norms(self.squares[:, :-1], self.offsets, self.coordinates)

    @cached_property
    def traits(self) -> "Traits":
        """What a calibration needs to know of each side alone."""
        # The very nearest of the cohort may be the side's own writer, so it is passed over.
        nearest = np.sort(self.cohort)[..., -2::-1][..., : 1 + int(NEAREST_SHARE * self.cohort.shape[-1])]
        return Traits(
            words=self.words,
            prolific=(self.discriminants**2).sum(axis=1),
            log_norms=np.log(self.norms).T,
            hubness=(nearest.sum(axis=-1) / max(1, nearest.shape[-1]) / self.norms).T,
            rival=(nearest[..., :1].sum(axis=-1) / self.norms).T,
        )

    def without(self, parts: "Sides", products: F64) -> "Sides":
        """Takes a part out of each side. `products` (n, n_blocks + 1) are those of their mean vectors."""
        rest = (self.weights - parts.weights).clip(1)
        whole, part = self.weights / rest, parts.weights / rest
        linear = [
            (whole * getattr(self, each.name).T - part * getattr(parts, each.name).T).T
            for each in fields(self)[:-4]
        ]
        squares = whole**2 * self.squares.T - 2 * whole * part * products.T + part**2 * parts.squares.T
        sums = self.counts - parts.counts, self.languages - parts.languages
        found: list = [*map(np.ascontiguousarray, linear), squares.T, rest, *sums]
        return Sides(*found)


class Traits(NamedTuple):
    """The sides are in the last axes, so that those of two kinds of side can broadcast against each other."""

    words: F64
    prolific: F64  # near 1 for a writer who has a discriminant, and near 0 for others
    log_norms: F64  # (n_blocks, ...)
    hubness: F64  # (n_blocks, ...) its mean cosine with its nearest other writers
    rival: F64  # (n_blocks, ...) and with the nearest


class Pairs(NamedTuple):
    """Questioned sides set against known ones: each against each, or one by one."""

    cosines: F32  # (n_blocks, ...)
    drifts: F32  # (n_blocks, ...) what the whitening has taken out of the cosines
    overlap: F32  # the cosine of their subjects
    discriminant: F32
    questioned: Traits
    known: Traits

    def at(self, rows: Rows, columns: Rows) -> "Pairs":
        """Picks some pairs out of a table of them."""
        return Pairs(
            self.cosines[:, rows, columns],
            self.drifts[:, rows, columns],
            self.overlap[rows, columns],
            self.discriminant[rows, columns],
            Traits(*(each[..., rows, 0] for each in self.questioned)),
            Traits(*(each[..., columns] for each in self.known)),
        )

    def by_words(self) -> "Pairs":
        """Keeps what the first block shows, in which no punctuation counts."""
        sides = (
            Traits(side.words, 0 * side.prolific, side.log_norms[:1], side.hubness[:1], side.rival[:1])
            for side in (self.questioned, self.known)
        )
        return Pairs(self.cosines[:1], self.drifts[:1], self.overlap, 0 * self.discriminant, *sides)


@dataclass
class Space:
    """The blocks, as fitted without one fold."""

    whitenings: dict[str, Whitening]
    discriminants: dict[str, Quantised]  # (d, n_prolific)
    modernity: dict[str, Quantised]  # (d, 1) only for old books: how English has changed since
    members: dict[str, F32]  # (n_cohort, rank) the coordinates of the cohort's vectors
    cohort: dict[str, Quantised] = field(default_factory=dict)  # the population's

    def only(self, blocks: Sequence[str]) -> "Space":
        """Keeps these blocks."""
        return replace(self, whitenings={block: self.whitenings[block] for block in blocks})

    def sides(self, features: Features) -> Sides:
        """Places some texts, or sums of texts."""
        placed = (self._placed(features[vectors_of(block)], block) for block in self.whitenings)
        parts = zip(*placed, strict=True)
        coordinates, offsets, cohort, discriminants, modernity, squares = (
            np.stack(each, axis=1) for each in parts
        )
        weights = features[vectors_of(WORDS)].totals / VECTOR_UNIT
        return Sides(
            coordinates,
            offsets,
            cohort,
            discriminants.sum(axis=1),
            modernity.mean(axis=1),
            np.column_stack([squares, squares_of(features[vectors_of(SUBJECT)])]),
            weights,
            word_counts(features),
            features[LANGUAGES].counts.toarray().astype(float),
        )

    def products(self, texts: Features, others: Features, pairs: tuple[Rows, Rows] | None = None) -> F64:
        """Gives the plain products in each block and in the subject: of every two, or of the given pairs."""
        families = map(vectors_of, [*self.whitenings, SUBJECT])
        tallies = ((texts[family], others[family]) for family in families)
        return np.array([given_products(*each, *pairs) if pairs else all_products(*each) for each in tallies])

    def _placed(self, texts: Tally, block: str) -> tuple[F32, F64, F32, F32, F32, F64]:
        whitening, (matrix, centre, norms) = self.whitenings[block], self._prepared[block]
        bounds = np.cumsum([len(whitening.mixing), len(norms), len(self.discriminants[block].scales)])
        along, cohort, discriminants, modernity = np.hsplit(matrix.times(texts) - centre, bounds)
        coordinates = times(along, whitening.mixing)
        cohort = (cohort - times(coordinates, self.members[block].T)) / norms
        return (
            coordinates,
            whitening.offsets(texts),
            cohort,
            discriminants,
            modernity.sum(axis=1),
            squares_of(texts),
        )

    @cached_property
    def _prepared(self) -> dict[str, tuple[Tiles, F32, F32]]:
        """What a text is multiplied by, the centre's products, and the cohort's norms."""
        found = {}
        for block, whitening in self.whitenings.items():
            parts = [each[block] for each in (self.cohort, self.discriminants, self.modernity) if each]
            matrix = Tiles([whitening.axes, *parts])
            squares = self.cohort[block].gram.diagonal() - (self.members[block] ** 2).sum(axis=1)
            norms = np.sqrt(squares.clip(1e-6), dtype=np.float32)
            found[block] = matrix, matrix.times(Tally.of_rates(whitening.centre[None])), norms
        return found


def word_counts(features: Features) -> F64:
    """Gives `Sides.counts`."""
    words = features[counts_of(WORDS)]
    return np.column_stack([words.totals, words.counts[:, :GENRE_WORDS].toarray()]).astype(float)


def pairs_of(questioned: Sides, known: Sides, products: F64) -> Pairs:
    """Compares sides, given their plain products: (n_blocks + 1, n, m) for every two, or one by one."""
    crossed, (products, subject) = products.ndim == 3, (products[:-1], products[-1])
    shape = (..., None) if crossed else (...,)

    def dot(ours: F32, theirs: F32) -> F32:
        return times(ours, theirs.T) if crossed else (ours * theirs).sum(axis=1)

    def single(ours: F64, theirs: F64) -> tuple[F32, F32]:
        """Tables of pairs are the most of the work, so they are kept in float32."""
        across = np.s_[..., None, :] if crossed else np.s_[...]
        return ours.T[shape].astype(np.float32), theirs.T[across].astype(np.float32)

    along = np.array(
        [dot(questioned.coordinates[:, b], known.coordinates[:, b]) for b in range(len(products))]
    )
    norms = np.multiply(*single(questioned.norms, known.norms))
    cosines = np.add(*single(questioned.offsets, known.offsets)) + along
    np.divide(np.subtract(products, cosines, out=cosines), norms, out=cosines).clip(-1, 1, out=cosines)
    lengths = np.multiply(
        *single(np.sqrt(questioned.squares[:, -1].clip(0)), np.sqrt(known.squares[:, -1].clip(0)))
    )
    traits = Traits(*(each[shape] for each in questioned.traits))
    overlap = np.divide(subject, lengths.clip(1e-3), dtype=np.float32)
    discriminant = dot(questioned.discriminants, known.discriminants)
    return Pairs(cosines, np.divide(along, norms, out=along), overlap, discriminant, traits, known.traits)
