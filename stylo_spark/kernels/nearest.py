"""The compiled search for each query's nearest targets.

A distance may be a weighted sum of parts, and one pass over the parts fills the lists of several distances.
The parts lie one below the other in a matrix, each in columns of its own.
"""

import numpy as np

from stylo_spark.kernels.compiled import F32, F64, I64, Sparse, U, compiled
from stylo_spark.kernels.screens import Screen, cautious_terms
from stylo_spark.kernels.search import CACHE_LINE, aligned_zeros, insert, lay, sum_of_pair, sum_row, wipe
from stylo_spark.kernels.vectors import LANES_32, at_most, lowest_bit, prefetch

WAITING = 64  # pairs of one query that are worked again together, while its weights are in the cache

# The entries in float64, and (2, n_rows) terms: a query's offset and shift, or a target's offset and scale.
Side = tuple[Sparse, F64]


def keep_nearest(
    queries: Side,
    targets: Side,
    overlap: bool,
    mixtures: F64,
    identities: tuple[I64, I64, I64],
    rows: range,
    screen: Screen,
    distances: F64,
    numbers: I64,
) -> int:
    """Offers the targets to some queries' lists. Returns how many pairs had to be worked in float64.

    Pairs are first screened in few bits, with a proven bound on the error: see screens.py. So the lists are
    those of an exhaustive float64 search. `mixtures` (n_distances, n_parts) are the parts' weights.

    Reference:
        (weights, (query_offsets, shifts)), (values, (offsets, scales)) = queries, targets
        query_works, works, target_numbers = identities
        for i in rows:
            parts = []
            for part in range(mixtures.shape[1]):
                row, own = part * len(query_works) + i, part * len(works) + np.arange(len(works))
                sums = (np.minimum if overlap else np.multiply)(weights[row], values[own]).sum(axis=1)
                parts.append(query_offsets[row] + offsets[own] - scales[own] * (sums - shifts[row]))
            offered = works != query_works[i]
            for kind, found in enumerate(mixtures @ parts):
                new = zip(found[offered], target_numbers[offered])
                entries = [*zip(distances[kind, i], numbers[kind, i]), *new]
                distances[kind, i], numbers[kind, i] = zip(*sorted(entries)[: numbers.shape[2]])
    """
    kind, (kinds, parts), lanes = screen.weights.dtype.type, mixtures.shape, LANES_32
    room = (
        aligned_zeros((screen.width, lanes), kind),
        aligned_zeros((lanes,), kind),
        aligned_zeros((parts, 4, lanes), np.float32),
        aligned_zeros((kinds, lanes), np.float32),
        aligned_zeros((lanes,), np.float32),
    )
    waiting = (
        np.zeros((kinds, lanes), np.int64),
        np.zeros((kinds, lanes, WAITING), np.int32),
        np.zeros((kinds, lanes, WAITING), np.float32),
    )
    dense = np.zeros((screen.width, 1))
    problem = queries, targets, overlap, mixtures, identities[2], distances, numbers, dense
    coarse = (*queries[0][:2], screen.weights), (*targets[0][:2], screen.values)
    terms = cautious_terms(queries[1], targets[1], screen, parts)
    return _search(problem, identities, rows.start, rows.stop, coarse, terms, room, waiting)


@compiled
def _search(
    problem: tuple,
    identities: tuple,
    start: int,
    stop: int,
    coarse: tuple,
    terms: tuple[F32, F32],
    room: tuple,
    waiting: tuple,
) -> int:
    _, _, overlap, mixtures, _, distances, _, _ = problem
    (query_works, works, _), (queries, targets), (query_terms, target_terms) = identities, coarse, terms
    (tile, sums, by_part, bars, least), (counts, candidates, bounds) = room, waiting
    worked = 0
    for first in range(start, stop, LANES_32):
        lanes = min(LANES_32, stop - first)
        # Loops, since numba takes seconds to compile an assignment of one slice to another.
        for kind in range(len(mixtures)):
            for lane in range(LANES_32):
                bars[kind, lane] = distances[kind, first + lane, -1] if lane < lanes else -np.inf
        for part in range(len(by_part)):
            row = part * len(query_works) + first
            lay(queries, row, lanes, tile)
            for term in range(3):
                for lane in range(lanes):
                    by_part[part, term, lane] = query_terms[row + lane, term]

        for target in range(len(works)):
            for part in range(len(by_part)):
                row = part * len(works) + target
                sum_row(tile, targets, row, overlap, sums)
                _bound(sums, target_terms, row, by_part, part)
            for kind in range(len(mixtures)):
                passed = _passing(mixtures, kind, by_part, bars, least)
                while passed:
                    lane, passed = lowest_bit(passed), passed & passed - U(1)
                    if query_works[first + lane] == works[target]:
                        continue
                    place = counts[kind, lane]
                    candidates[kind, lane, place], bounds[kind, lane, place] = target, least[lane]
                    counts[kind, lane] = place + 1
                    if place + 1 == WAITING:
                        worked += _settle(problem, waiting, kind, first, lane)
                        bars[kind, lane] = distances[kind, first + lane, -1]

        for lane in range(lanes):
            for kind in range(len(mixtures)):
                worked += _settle(problem, waiting, kind, first, lane)
        for part in range(len(by_part)):
            wipe(queries, part * len(query_works) + first, lanes, tile)
    return worked


@compiled
def _bound(sums: np.ndarray, terms: F32, row: int, by_part: F32, part: int) -> None:
    """The least that one part's distance can be in each lane, which follows the queries' three terms."""
    offset, scale, unit, error = terms[row, 0], terms[row, 1], terms[row, 2], terms[row, 3]
    for lane in range(LANES_32):
        most = (np.float32(sums[lane]) + error) * unit * by_part[part, 2, lane]
        by_part[part, 3, lane] = by_part[part, 0, lane] + offset - scale * (most - by_part[part, 1, lane])


@compiled
def _passing(mixtures: F64, kind: int, by_part: F32, bars: F32, least: F32) -> np.uint64:
    """Sets `least` to the least that a kind of distance can be. A bit marks each that passes."""
    for lane in range(LANES_32):
        least[lane] = 0
    for part in range(len(by_part)):
        share = np.float32(mixtures[kind, part])
        if share != 0:
            for lane in range(LANES_32):
                least[lane] += share * by_part[part, 3, lane]
    return at_most(least.ctypes.data, bars.ctypes.data, kind)


@compiled
def _settle(problem: tuple, waiting: tuple, kind: int, first: int, lane: int) -> int:
    """Works one query's waiting pairs in float64, the likeliest first, until the rest cannot enter."""
    (queries, query_terms), (targets, terms), overlap, mixtures, target_numbers, distances, numbers, dense = (
        problem
    )
    counts, candidates, bounds = waiting
    query, count, worked = first + lane, counts[kind, lane], 0
    counts[kind, lane] = 0
    best = _least(bounds, kind, lane, count)
    while worked < count:
        if bounds[kind, lane, best] > distances[kind, query, -1]:
            break
        target, distance, bounds[kind, lane, best] = candidates[kind, lane, best], 0.0, np.inf
        best = _least(bounds, kind, lane, count)
        if bounds[kind, lane, best] <= distances[kind, query, -1]:
            for part in range(mixtures.shape[1]):
                if mixtures[kind, part] != 0:
                    _fetch(targets, terms, part * len(target_numbers) + candidates[kind, lane, best])
        for part in range(mixtures.shape[1]):
            share = mixtures[kind, part]
            if share != 0:
                own, row = part * distances.shape[1] + query, part * len(target_numbers) + target
                if not worked:
                    lay(queries, own, 1, dense)
                total = sum_of_pair(dense.reshape(-1), targets, row, overlap) - query_terms[1, own]
                distance += share * (query_terms[0, own] + terms[0, row] - terms[1, row] * total)
        insert(distances[kind, query], numbers[kind, query], distance, target_numbers[target])
        worked += 1
    for part in range(mixtures.shape[1] if worked else 0):
        wipe(queries, part * distances.shape[1] + query, 1, dense)
    return worked


@compiled
def _least(bounds: F32, kind: int, lane: int, count: int) -> int:
    best, least = 0, np.float32(np.inf)
    for place in range(count):
        bound = bounds[kind, lane, U(place)]
        best, least = place if bound < least else best, min(bound, least)
    return best


@compiled
def _fetch(targets: Sparse, terms: F64, row: int) -> None:
    """Starts to bring the next target into the cache. Waiting for it would take longer than working it."""
    starts, columns, values = targets
    for k in range(starts[row], starts[row + 1], CACHE_LINE // values.itemsize):
        prefetch(columns[k:].ctypes.data)
        prefetch(values[k:].ctypes.data)
    prefetch(terms[0, row:].ctypes.data)
    prefetch(terms[1, row:].ctypes.data)
