"""Fingerprints of runs of words, for finding copies and shared passages (Broder 1997)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stylo_spark.kernels.compiled import I32, I64, U64, U, compiled
from stylo_spark.kernels.tokens import GOLDEN

SHINGLE_WORDS = 6  # long enough that unrelated texts seldom share a run
SHINGLE_CHARACTERS = 16  # in a text of mostly unspaced script, where six would often match by chance
# One shingle in so many is kept, chosen by its hash, so every text keeps the same ones. That finds a short
# run of words. The sparser sample among them is enough for copies.
SAMPLE, SPARSE_SAMPLE = 4, 16
KEPT_BELOW, SPARSE_BELOW = U(2**64 // SAMPLE), U(2**64 // SPARSE_SAMPLE)
DIGEST_SHIFT = U(29)  # folds high bits into low ones, which multiplying never does


class Shingles(NamedTuple):
    hashes: U64
    positions: I32  # of the shingle's first word in its text
    sizes: I64  # (n_texts,) how many of the above are each text's
    digests: U64  # (n_texts,) of all the words: finds copies too short to have shingles


def shingles(words: I32, offsets: I64, word_hashes: U64, unspaced: NDArray[np.bool_]) -> Shingles:
    """Hashes every run of words in each text and keeps a sample. `unspaced` texts take longer runs.

    Reference:
        for text, is_unspaced in zip(np.split(word_hashes[words], offsets[1:-1]), unspaced):
            width, digest = SHINGLE_CHARACTERS if is_unspaced else SHINGLE_WORDS, U(0)
            powers = GOLDEN ** np.arange(width, dtype=U)[::-1]
            hashes = np.array([text[i : i + width] @ powers for i in range(len(text) - width + 1)], U)
            for word in text:
                digest = (digest ^ digest >> DIGEST_SHIFT) * GOLDEN + word
            kept = np.flatnonzero(hashes < KEPT_BELOW)
            yield hashes[kept], kept, len(kept), digest  # this text's part of each field
    """
    widths = np.where(unspaced, SHINGLE_CHARACTERS, SHINGLE_WORDS)
    hashes, positions = np.empty(len(words) + 1, U), np.empty(len(words) + 1, np.int32)
    sizes, digests = np.zeros(len(offsets) - 1, np.int64), np.zeros(len(offsets) - 1, U)
    _roll(words, offsets, widths, word_hashes, hashes, positions, sizes, digests)
    return Shingles(hashes[: sizes.sum()].copy(), positions[: sizes.sum()].copy(), sizes, digests)


@compiled
def _roll(
    words: I32,
    offsets: I64,
    widths: I64,
    word_hashes: U64,
    hashes: U64,
    positions: I32,
    sizes: I64,
    digests: U64,
) -> None:
    used = U(0)
    for text in range(len(sizes)):
        first, start = used, offsets[text]
        window, digest, oldest, width = U(0), U(0), U(1), widths[text]
        for _ in range(width):
            oldest *= GOLDEN
        for i in range(offsets[text + 1] - start):
            newest = word_hashes[np.uint32(words[U(start + i)])]
            digest = (digest ^ (digest >> DIGEST_SHIFT)) * GOLDEN + newest
            window = window * GOLDEN + newest
            if i >= width:
                window -= oldest * word_hashes[np.uint32(words[U(start + i - width)])]
            hashes[used], positions[used] = window, i - width + 1
            used += U((window < KEPT_BELOW) & (i >= width - 1))
        sizes[text], digests[text] = used - first, digest
