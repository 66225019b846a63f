"""Products of texts' vectors with models' matrices. No row's result depends on the rows that come with it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.kernels import products as kernels
from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.kernels.search import aligned_zeros, sum_all_pairs, sum_given_pairs
from stylo_spark.kernels.vectors import LANES_32
from stylo_spark.methods.features.tally import Rows, Tally

LAYING_COST = 2  # of an entry, in products with a row of a tile


@dataclass
class Quantised:
    """A matrix in a byte an entry, with a scale for each column. Stored models are mostly these."""

    values: np.ndarray
    scales: F32

    @classmethod
    def of(cls, matrix: F32) -> "Quantised":
        """Rounds a matrix."""
        scales = (
            (np.maximum(matrix.max(axis=0, initial=0), -matrix.min(axis=0, initial=0)) / 127)
            .clip(1e-20)
            .astype(np.float32)
        )
        return cls(np.rint(matrix / scales).astype(np.int8, order="C"), scales)

    def times(self, texts: Tally) -> F32:
        """Multiplies the rates of some texts by the matrix."""
        return project(texts, self.values) * self.scales

    def dense(self, rows: slice = slice(None)) -> F32:
        """Gives some rows of the matrix."""
        return self.values[rows] * self.scales


def times(rows: np.ndarray, matrix: np.ndarray) -> F32:
    """Multiplies dense rows by a matrix, in float32."""
    height, width = matrix.shape
    tiles = aligned_zeros((-(-width // LANES_32), height, LANES_32), np.float32)
    for tile, start in zip(tiles, range(0, width, LANES_32), strict=True):
        tile[:, : width - start] = matrix[:, start : start + LANES_32]
    product = np.zeros((len(rows), len(tiles) * LANES_32), np.float32)
    if height:
        kernels.multiply_dense(np.ascontiguousarray(rows, np.float32), tiles, product)
    return product[:, :width]


def project(texts: Tally, matrix: np.ndarray, rows: Rows | None = None) -> F32:
    """Multiplies the rates of some texts, by default all, by a dense matrix."""
    rows = np.arange(len(texts)) if rows is None else rows
    product = np.zeros((len(rows), matrix.shape[1]), np.float32)
    kernels.project(_entries(texts.counts), rows, np.ascontiguousarray(matrix), product)
    return np.divide(product, texts.totals[rows, None], out=product, dtype=np.float32)


def mixtures(texts: Tally, shares: np.ndarray, rows: Rows) -> F32:
    """Sums the rates of some texts, once for each column of `shares`. The sums are columns too."""
    sums = np.zeros((texts.counts.shape[1], shares.shape[1]), np.float32)
    scaled = np.ascontiguousarray(shares / texts.totals[rows, None], np.float32)
    kernels.scatter(_entries(texts.counts), rows, scaled, sums)
    return sums


def all_products(texts: Tally, others: Tally) -> F64:
    """Multiplies the rates of each text by those of each other, with sums in float32."""
    # Either side may be laid out in tiles, and the sums are the same to the last bit.
    costs = [
        a.counts.nnz * -(-len(b) // LANES_32) + LAYING_COST * b.counts.nnz
        for a, b in ((texts, others), (others, texts))
    ]
    walked, tiled = (texts, others) if costs[0] <= costs[1] else (others, texts)
    tile, sums = (aligned_zeros((n, LANES_32), np.float32) for n in (texts.counts.shape[1], 1))
    found = np.empty((len(walked), len(tiled)), np.float32)
    sum_all_pairs(_entries(tiled.counts), _entries(walked.counts), False, tile, sums[0], found)
    return (found if walked is texts else found.T) / texts.totals[:, None] / others.totals


def given_products(texts: Tally, others: Tally, rows: Rows, partners: Rows) -> F64:
    """Multiplies the rates of texts[rows[i]] by those of others[partners[i]], which may be much denser."""
    order, found = np.argsort(partners, kind="stable"), np.empty(len(rows))
    pairs, room = (partners[order].astype(np.int64), rows[order].astype(np.int64)), (texts.counts.shape[1], 1)
    sum_given_pairs(_entries(others.counts), _entries(texts.counts), *pairs, False, np.zeros(room), found)
    return found[np.argsort(order)] / texts.totals[rows] / others.totals[partners]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scales each vector to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _entries(matrix: csr_array) -> tuple:
    return (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data,
    )
