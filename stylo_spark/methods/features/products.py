"""Products of texts' vectors with models' matrices. No row's result depends on the rows that come with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from stylo_spark.cores import on_cores
from stylo_spark.kernels import products as kernels
from stylo_spark.kernels.compiled import F32, F64
from stylo_spark.kernels.search import aligned_zeros, sum_given_pairs
from stylo_spark.kernels.sums import row_peaks
from stylo_spark.kernels.vectors import LANES_32, LANES_NARROW
from stylo_spark.methods.features.tally import Rows, Tally

EXACT_TERMS = 1024  # products of two bytes, whose sum float32 holds exactly


@dataclass
class Quantised:
    """A matrix in a byte an entry, with a scale for each column. Stored models are mostly these."""

    values: np.ndarray
    scales: F32

    @classmethod
    def of(cls, matrix: F32) -> "Quantised":
        """Rounds a matrix."""
        bands, values = bands_of(matrix), np.empty(matrix.shape, np.int8)
        peaks = np.max([abs(matrix[band]).max(axis=0) for band in bands], axis=0)
        scales = (peaks / 127).clip(1e-20).astype(np.float32)
        for band in bands:
            values[band] = np.rint(matrix[band] / scales)
        return cls(values, scales)

    def times(self, texts: Tally, rows: Rows | None = None) -> F32:
        """Multiplies the rates of some texts, by default all, by the matrix."""
        return self._tiles.times(texts, rows)

    def dense(self, rows: slice = slice(None)) -> F32:
        """Gives some rows of the matrix."""
        return self.values[rows] * self.scales

    def along(self, matrix: F32) -> F32:
        """Multiplies each column by each of a matrix that is not rounded."""
        parts = (np.dot(self.values[band].astype(np.float32).T, matrix[band]) for band in bands_of(matrix))
        return self.scales[:, None] * sum(parts)

    def products(self, other: "Quantised") -> F64:
        """Multiplies each column by each of another matrix, exactly."""
        found = np.zeros((len(self.scales), len(other.scales)))
        for start in range(0, len(self.values), EXACT_TERMS):
            ours = self.values[terms := slice(start, start + EXACT_TERMS)].astype(np.float32)
            # NumPy works only half of a matrix's product with its own transpose.
            found += ours.T @ (ours if other is self else other.values[terms].astype(np.float32))
        return found * self.scales[:, None] * other.scales

    @cached_property
    def gram(self) -> F64:
        """The products of every two columns."""
        return self.products(self)

    @cached_property
    def _tiles(self) -> "Tiles":
        return Tiles([self])


class Tiles:
    """Some rounded matrices side by side, laid out for the kernel."""

    def __init__(self, parts: Sequence[Quantised]) -> None:
        self._tiles = _tiled(np.int8, *(part.values for part in parts))
        self._scales = np.hstack([part.scales for part in parts])

    def times(self, texts: Tally, rows: Rows | None = None) -> F32:
        """Multiplies the rates of some texts, by default all, by the matrices."""
        return _project(texts, self._tiles, rows)[:, : len(self._scales)] * self._scales


def bands_of(matrix: np.ndarray) -> list[slice]:
    """Cuts a tall matrix's rows into runs that stay in the cache."""
    return [slice(low, low + kernels.BAND) for low in range(0, len(matrix), kernels.BAND)]


def times(rows: np.ndarray, matrix: np.ndarray) -> F32:
    """Multiplies dense rows by a matrix, in float32."""
    tiles = _tiled(np.float32, matrix)
    product = np.zeros((len(rows), len(tiles) * LANES_32), np.float32)
    if len(matrix):
        kernels.multiply_dense(np.ascontiguousarray(rows, np.float32), tiles, product)
    return product[:, : matrix.shape[1]]


def project(texts: Tally, matrix: F32, rows: Rows | None = None) -> F32:
    """Multiplies the rates of some texts, by default all, by a dense matrix."""
    return _project(texts, _tiled(np.float32, matrix), rows)[:, : matrix.shape[1]]


def mixtures(texts: Tally, shares: np.ndarray, rows: Rows, onto: F32 | None = None) -> F32:
    """Sums the rates of some texts, once for each column of `shares`. The sums are columns too."""
    tiles, entries = _tiled(np.float32, shares / texts.totals[rows, None]), _entries(texts.counts)
    sums = np.full((texts.counts.shape[1], shares.shape[1]), 0, np.float32) if onto is None else onto
    on_cores(
        lambda i: kernels.scatter(entries, rows, tiles[i], _band(), i * LANES_32, sums), range(len(tiles))
    )
    return sums


def project_mixtures(texts: Tally, shares: np.ndarray, rows: Rows) -> F32:
    """Multiplies the rates of some texts by their own `mixtures`, which are never formed."""
    totals, entries = texts.totals[rows, None], _entries(texts.counts)
    tiles = _tiled(np.float32, shares / totals)
    sums, width = aligned_zeros(tiles.shape, np.float32), texts.counts.shape[1]
    on_cores(
        lambda i: kernels.round_trip(entries, rows, width, tiles[i], _band(), sums[i]), range(len(tiles))
    )
    return np.divide(_untiled(sums)[:, : shares.shape[1]], totals, dtype=np.float32)


def all_products(texts: Tally, others: Tally) -> F32:
    """Multiplies the rates of each text by those of each other, which are rounded to 16 bits."""
    ours, (starts, *theirs) = _entries(texts.counts), _entries(others.counts)
    # By a power of two, so that counts which fit stay exact. The margin keeps rounding from reaching 2**15.
    bits = np.frexp(row_peaks(others.counts) * (1 + 2**-14))[1]
    scales = np.ldexp(np.float32(1), np.minimum(15 - bits, 0))
    sums = aligned_zeros((-(-len(others) // LANES_NARROW), len(texts), LANES_NARROW), np.float32)

    def multiply(i: int) -> None:
        first, end = i * LANES_NARROW, (i + 1) * LANES_NARROW
        band = aligned_zeros((kernels.BAND, LANES_NARROW), np.int16)
        kernels.cross(ours, (starts[first : end + 1], *theirs), scales[first:end], band, sums[i])

    on_cores(multiply, range(len(sums)))
    found = _untiled(sums)[:, : len(others)] / texts.totals[:, None].astype(np.float32)
    return np.divide(found, (scales * others.totals).astype(np.float32), out=found)


def given_products(texts: Tally, others: Tally, rows: Rows, partners: Rows) -> F64:
    """Multiplies the rates of texts[rows[i]] by those of others[partners[i]], which may be much denser."""
    order, found = np.argsort(partners, kind="stable"), np.empty(len(rows))
    pairs, room = (partners[order].astype(np.int64), rows[order].astype(np.int64)), (texts.counts.shape[1], 1)
    sum_given_pairs(_entries(others.counts), _entries(texts.counts), *pairs, False, np.zeros(room), found)
    return found[np.argsort(order)] / texts.totals[rows] / others.totals[partners]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scales each vector to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _project(texts: Tally, tiles: np.ndarray, rows: Rows | None) -> F32:
    rows, entries = np.arange(len(texts)) if rows is None else rows, _entries(texts.counts)
    sums = aligned_zeros((len(tiles), len(rows), tiles.shape[2]), np.float32)
    on_cores(lambda i: kernels.project(entries, rows, tiles[i], sums[i]), range(len(tiles)))
    return np.divide(_untiled(sums), texts.totals[rows, None], dtype=np.float32)


def _tiled(kind: type[np.number], *matrices: np.ndarray) -> np.ndarray:
    """Cuts matrices that stand side by side into the kernels' tiles, and fills the last out with zeros."""
    lanes, first = LANES_32 if kind is np.float32 else LANES_NARROW, 0
    count = -(-sum(each.shape[1] for each in matrices) // lanes)
    tiles = aligned_zeros((count, len(matrices[0]), lanes), kind)
    for matrix in matrices:
        for tile, start in zip(tiles, range(-first, matrix.shape[1], lanes), strict=False):
            part = matrix[:, max(start, 0) : max(start + lanes, 0)]
            tile[:, max(-start, 0) :][:, : part.shape[1]] = part
        first += matrix.shape[1]
    return tiles


def _band() -> F32:
    return aligned_zeros((kernels.BAND, LANES_32), np.float32)


def _untiled(tiles: F32) -> F32:
    return tiles.swapaxes(0, 1).reshape(tiles.shape[1], len(tiles) * tiles.shape[2])


def _entries(matrix: csr_array) -> tuple:
    return (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data,
    )
