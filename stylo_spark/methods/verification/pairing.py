"""Pairs of sides for calibrating `verify`, among writers whom the whitening has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.markers.ragged import groups
from stylo_spark.markers.streams import PASSAGE_TOKENS, Streams
from stylo_spark.methods.directions import Directions
from stylo_spark.methods.features.products import means_of, mixtures, unit
from stylo_spark.methods.features.tally import Rows
from stylo_spark.methods.verification.ratios import beyond_impostors

GROUPS = 3  # of writers. Each is tried with a whitening of the others.
MOST_WORKS, TRIALS, STRANGERS_A_TRIAL = 450, 2400, 3
MOST_IMPOSTORS = 200
SHORT_TOKENS = (PASSAGE_TOKENS // 8, PASSAGE_TOKENS // 4, PASSAGE_TOKENS // 2)
LONG_PASSAGES = (1, 2, 4, 8, 16, 32)
KNOWN_WORKS = (1, 1, 2, 3, 5)


@dataclass
class Pairing:
    """A piece is part of one work. A known side is some pieces by one writer; a questioned side is one."""

    openings: Streams  # of some passages
    pieces: csr_array  # (n_pieces, n_passages + n_openings) each is a mean of those
    author: Rows  # of each piece
    level: Rows  # pieces of one level have about the same length
    known: csr_array  # (n_pairs, n_pieces)
    questioned: Rows  # (n_pairs,)

    @classmethod
    def of(cls, passages: Streams, works: Rows, authors: Rows) -> "Pairing":
        by_work = sorted(groups(authors.astype(np.int64) << 32 | works), key=lambda rows: rows[0])
        by_work = by_work[:: -(-len(by_work) // MOST_WORKS)] if len(by_work) > 2 * MOST_WORKS else by_work
        openings: list[tuple[int, int]] = []
        members, about, n_passages = [], [], len(passages.lengths)
        for work, rows in enumerate(by_work):
            middle = rows[len(rows) // 2]
            for level, tokens in enumerate(SHORT_TOKENS):
                if tokens < 0.8 * passages.lengths[middle]:
                    members.append(np.array([n_passages + len(openings)]))
                    about.append((authors[middle], work, level))
                    openings.append((middle, tokens))
            for level, n in enumerate(LONG_PASSAGES, len(SHORT_TOKENS)):
                if n <= len(rows):
                    members.append(rows[(2 * np.arange(n) + 1) * len(rows) // (2 * n)])
                    about.append((authors[middle], work, level))
        opened, lengths = np.array(openings, np.int64).reshape(-1, 2).T
        author, work_of, levels = np.array(about).T
        known, questioned = _draw(author, work_of, levels)
        return cls(
            passages.stretches(opened, 0 * opened, lengths),
            means_of(members, n_passages + len(openings)),
            author,
            levels,
            means_of(known, len(author)),
            np.array(questioned, np.int64),
        )

    @property
    def same(self) -> np.ndarray:
        return self.author[self.known.indices[self.known.indptr[:-1]]] == self.author[self.questioned]

    def totals(self, *values: np.ndarray) -> F64:
        """For each piece, from the passages' values and the openings'."""
        return (self.pieces > 0) @ np.concatenate(values, dtype=float)

    def sizes(self, words: F64) -> F64:
        return np.column_stack([words[self.questioned], (self.known > 0) @ words, np.diff(self.known.indptr)])

    def compare(
        self, roots: tuple[csr_array, csr_array], models: list[tuple[Directions, F32]]
    ) -> tuple[F64, F64]:
        """Each pair's cosine beyond impostors, and each piece's whitened length.

        `roots` are the passages' root rates, and the openings'. A group's model has its writers' means.
        """
        n_passages = roots[0].shape[0]
        vectors = mixtures(self.pieces[:, :n_passages], roots[0])
        vectors += mixtures(self.pieces[:, n_passages:], roots[1])
        cosines, group_of = np.zeros(len(self.questioned)), self.author % GROUPS
        for group, (model, writers) in enumerate(models):
            vectors[group_of == group] = model.whitened(vectors[group_of == group])
            impostors = unit(model.whitened(writers[:MOST_IMPOSTORS])).T
            pairs = np.flatnonzero(group_of[self.questioned] == group)
            # Neighbouring pairs share a known side.
            sides = self.known[pairs[:: 1 + STRANGERS_A_TRIAL]] @ vectors
            side = np.arange(len(pairs)) // (1 + STRANGERS_A_TRIAL)
            pieces, piece = np.unique(self.questioned[pairs], return_inverse=True)
            known, asked = unit(sides), unit(vectors[pieces])
            by_side = piece.reshape(len(known), 1 + STRANGERS_A_TRIAL)
            products = np.array([asked[each] @ own for own, each in zip(known, by_side, strict=True)]).ravel()
            cosines[pairs] = beyond_impostors(products, (known @ impostors)[side], (asked @ impostors)[piece])
        return cosines, np.linalg.norm(vectors, axis=1).clip(1e-9).astype(float)


def _draw(author: Rows, work: Rows, level: Rows) -> tuple[list[Rows], list[int]]:
    """Each known side meets another work by its writer, and pieces of that length by others of its group."""
    random, known, questioned = np.random.default_rng(0), [], []
    by_author = [pieces for pieces in groups(author) if len(np.unique(work[pieces])) > 1]
    for trial in range(TRIALS if by_author else 0):
        pieces = by_author[trial % len(by_author)]
        own = random.choice(pieces)
        others = pieces[work[pieces] != work[own]]
        others = others[level[others] == level[random.choice(others)]]
        side = random.permutation(others)[: random.choice(KNOWN_WORKS)]
        strangers = np.flatnonzero(
            (author % GROUPS == author[own] % GROUPS) & (author != author[own]) & (level == level[own])
        )
        if len(strangers):
            questioned += [own, *random.choice(strangers, STRANGERS_A_TRIAL)]
            known += [side] * (1 + STRANGERS_A_TRIAL)
    return known, questioned
