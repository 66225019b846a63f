"""Each main kernel's time beside that of the reference in its docstring, on one core.

python benchmarks/kernels.py
"""

import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from stylo_spark.kernels.bags import bags
from stylo_spark.kernels.nearest import keep_nearest
from stylo_spark.kernels.products import project
from stylo_spark.kernels.ranking import NOBODY, keep_least
from stylo_spark.kernels.screens import screen_of
from stylo_spark.kernels.search import sum_all_pairs
from stylo_spark.kernels.shingles import shingles
from stylo_spark.kernels.tokens import look_up, select_words, token_hashes
from stylo_spark.kernels.vectors import LANES_64, LANES_NARROW
from stylo_spark.methods.search.pairs import sparse

PASSAGES, WORDS, VOCABULARY, QUERIES, TOP = 2000, 500, 20_000, 128, 10
SHAPES = (75, 363), (250, 3000)  # how many function words, and common tokens, a passage has: of how many

random = np.random.default_rng(0)


def empty_lists(n: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((n, TOP), np.inf), np.full((n, TOP), NOBODY)


def counting() -> Iterator[tuple[Any, tuple]]:
    passages = PASSAGES // 10  # two of the references take a Python step for every word
    tokens = (random.zipf(1.2, passages * WORDS) % VOCABULARY).astype(np.int32)
    offsets, vocabulary = np.arange(passages + 1) * WORDS, [f"word{i}" for i in range(VOCABULARY)]
    traits, out = random.integers(2, size=VOCABULARY), (tokens * 0, offsets * 0, offsets[1:] * 0)
    yield token_hashes, (vocabulary,)
    yield look_up, (traits.astype(np.int32), tokens)
    yield select_words, (tokens, offsets, random.random(VOCABULARY) < 0.85, traits, *out)
    yield bags, (tokens, offsets, VOCABULARY, None)
    yield shingles, (tokens, offsets, token_hashes(vocabulary), np.zeros(passages, bool))


def search(used: int, width: int) -> Iterator[tuple[Any, tuple]]:
    # A column is used the less often the later it comes, as words are by Zipf's law.
    order = (random.exponential(size=(PASSAGES, width)) * np.arange(1, width + 1)).argsort(axis=1)
    starts = np.arange(PASSAGES + 1) * used
    targets = csr_array((random.random(starts[-1]), order[:, :used].ravel(), starts), (PASSAGES, width))
    queries, numbers = targets[:QUERIES], np.arange(PASSAGES)
    axes, sums = random.integers(-127, 128, (width, LANES_NARROW), np.int8), np.zeros((PASSAGES, QUERIES))
    sides = (queries, np.ones((2, QUERIES))), (targets, np.ones((2, PASSAGES)))
    about = False, np.ones((1, 1)), (numbers[:QUERIES], numbers, numbers), range(QUERIES)
    screen = screen_of(sparse(queries), sparse(targets), width, overlap=False, narrow=True)
    yield keep_nearest, (*sides, *about, screen, *(each[None] for each in empty_lists(QUERIES)))
    yield sum_all_pairs, (queries, targets, False, np.zeros((width, LANES_64)), np.zeros(LANES_64), sums)
    yield project, (targets.sorted_indices(), numbers, axes, np.zeros((PASSAGES, LANES_NARROW), np.float32))


def main() -> None:
    sys.path.append(str(Path(__file__).parent.parent))
    references = import_module("tests.kernels.references")
    distances = random.random((PASSAGES, 500))
    groups = {
        "counting": counting(),
        **{f"search, {used} of {width} columns": search(used, width) for used, width in SHAPES},
        "ranking": [(keep_least, (distances, distances > 0, 0, *empty_lists(PASSAGES)))],
    }
    for title, cases in groups.items():
        print(f"\n{title:<32}{'kernel, ms':>12}{'reference, ms':>15}{'times as fast':>15}")
        for kernel, arguments in cases:
            best = [np.inf, np.inf]
            for _ in range(3):  # in turns, so that a busy machine slows both alike
                for side, given in enumerate(references.copies(arguments)):
                    function = references.reference(kernel) if side else kernel
                    started = time.process_time()
                    function(*given)
                    best[side] = min(best[side], 1000 * (time.process_time() - started))
            print(f"  {kernel.__name__:<30}{best[0]:>12.2f}{best[1]:>15.2f}{best[1] / best[0]:>15.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
