"""The compiled search for each query's nearest targets.

A distance may be a weighted sum of parts, and one pass over the parts fills the lists of several distances.
The parts lie one below the other in a matrix, each in columns of its own.
"""

import numpy as np

from stylo_spark.kernels.compiled import F64, I64, Sparse, compiled
from stylo_spark.kernels.search import TILE_BYTES, aligned_zeros, insert, lay, sum_of_pair, sum_row

SLACK = 1e-11  # added to the bound on the screen's error, to cover float64's own
WAITING = 96  # pairs of one query that are worked again together, while its weights are in the cache

# The entries in float64, and (2, n_rows) terms: a query's offset and shift, or a target's offset and scale.
Side = tuple[Sparse, F64]


def keep_nearest(
    queries: Side,
    targets: Side,
    overlap: bool,
    mixtures: F64,
    identities: tuple[I64, I64, I64],
    chosen: tuple[range, I64],
    screen: tuple,
    distances: F64,
    numbers: I64,
) -> int:
    """Offers some targets to some queries' lists. Returns how many pairs had to be worked in float64.

    Pairs are first screened in few bits, with a proven bound on the error: see screens.py. So the lists are
    those of an exhaustive float64 search. `mixtures` (n_distances, n_parts) are the parts' weights.

    Reference:
        (weights, (query_offsets, shifts)), (values, (offsets, scales)) = queries, targets
        query_works, works, target_numbers = identities
        for i in chosen[0]:
            parts = []
            for part in range(mixtures.shape[1]):
                row, rows = part * len(query_works) + i, part * len(works) + np.arange(len(works))
                sums = (np.minimum if overlap else np.multiply)(weights[row], values[rows]).sum(axis=1)
                parts.append(query_offsets[row] + offsets[rows] - scales[rows] * (sums - shifts[row]))
            offered = chosen[1][works[chosen[1]] != query_works[i]]
            for kind, found in enumerate(mixtures @ parts):
                new = zip(found[offered], target_numbers[offered])
                entries = [*zip(distances[kind, i], numbers[kind, i]), *new]
                distances[kind, i], numbers[kind, i] = zip(*sorted(entries)[: numbers.shape[2]])
    """
    *coarse, width = screen
    kind, (kinds, parts) = coarse[0].dtype.type, mixtures.shape
    lanes = TILE_BYTES // coarse[0].itemsize
    tiles = aligned_zeros((width, lanes), kind), aligned_zeros((lanes,), kind)
    by_lane = np.zeros((parts, 3, lanes)), np.zeros((parts, lanes)), np.zeros(lanes), np.zeros((kinds, lanes))
    waiting = (
        np.zeros((kinds, lanes), np.int64),
        np.zeros((kinds, lanes, WAITING), np.int64),
        np.zeros((kinds, lanes, WAITING)),
    )
    problem = queries, targets, overlap, mixtures, identities[2], distances, numbers, np.zeros((1, width))
    return _search(
        problem,
        identities,
        chosen[0].start,
        chosen[0].stop,
        chosen[1],
        tuple(coarse),
        tiles,
        by_lane,
        waiting,
    )


@compiled
def _search(
    problem: tuple,
    identities: tuple,
    start: int,
    stop: int,
    offered: I64,
    screen: tuple,
    tiles: tuple,
    by_lane: tuple,
    waiting: tuple,
) -> int:
    (queries, query_terms), (targets, terms), overlap, mixtures, _, distances, _, _ = problem
    query_works, works, _ = identities
    weights, query_units, values, units, errors = screen
    coarse_queries, coarse_targets = (queries[0], queries[1], weights), (targets[0], targets[1], values)
    (tile, sums), (lane_terms, parts, least, bars), (counts, candidates, bounds) = tiles, by_lane, waiting
    width, worked = TILE_BYTES // sums.itemsize, 0
    for first in range(start, stop, width):
        lanes = min(width, stop - first)
        bars[:] = -np.inf
        for lane in range(lanes):
            for kind in range(len(mixtures)):
                bars[kind, lane] = distances[kind, first + lane, -1] + SLACK
        for part in range(len(parts)):
            row = part * len(query_works) + first
            lay(coarse_queries, row, lanes, tile, 1.0)
            for lane in range(lanes):
                lane_terms[part, 0, lane], lane_terms[part, 1, lane] = (
                    query_terms[0, row + lane],
                    query_terms[1, row + lane],
                )
                lane_terms[part, 2, lane] = query_units[row + lane]

        for target in offered:
            for part in range(len(parts)):
                row = part * len(works) + target
                sum_row(tile, coarse_targets, row, overlap, sums)
                offset, scale, unit, error = terms[0, row], terms[1, row], units[row], errors[row]
                for lane in range(width):
                    most = (sums[lane] + error) * unit * lane_terms[part, 2, lane]
                    parts[part, lane] = (
                        lane_terms[part, 0, lane] + offset - scale * (most - lane_terms[part, 1, lane])
                    )
            for kind in range(len(mixtures)):
                if not _mix(mixtures, kind, parts, bars, width, least):
                    continue
                for lane in range(lanes):
                    if least[lane] <= bars[kind, lane] and query_works[first + lane] != works[target]:
                        place = counts[kind, lane]
                        candidates[kind, lane, place], bounds[kind, lane, place] = target, least[lane]
                        counts[kind, lane] = place + 1
                        if place + 1 == WAITING:
                            worked += _settle(problem, waiting, kind, first, lane)
                            bars[kind, lane] = distances[kind, first + lane, -1] + SLACK

        for lane in range(lanes):
            for kind in range(len(mixtures)):
                worked += _settle(problem, waiting, kind, first, lane)
        for part in range(len(parts)):
            lay(coarse_queries, part * len(query_works) + first, lanes, tile, 0.0)
    return worked


@compiled
def _mix(mixtures: F64, kind: int, parts: F64, bars: F64, width: int, least: F64) -> int:
    """Sets `least` to the least that one kind of distance can be, and counts the lanes that pass."""
    for lane in range(width):
        least[lane] = 0
    for part in range(len(parts)):
        share = mixtures[kind, part]
        if share != 0:
            for lane in range(width):
                least[lane] += share * parts[part, lane]
    passed = 0
    for lane in range(width):
        passed += least[lane] <= bars[kind, lane]
    return passed


@compiled
def _settle(problem: tuple, waiting: tuple, kind: int, first: int, lane: int) -> int:
    """Works one query's waiting pairs in float64, the likeliest first, until the rest cannot enter."""
    (queries, query_terms), (targets, terms), overlap, mixtures, target_numbers, distances, numbers, dense = (
        problem
    )
    counts, candidates, bounds = waiting
    query, count, worked = first + lane, counts[kind, lane], 0
    counts[kind, lane] = 0
    while worked < count:
        best = 0
        for place in range(count):
            best = place if bounds[kind, lane, place] < bounds[kind, lane, best] else best
        if bounds[kind, lane, best] > distances[kind, query, -1] + SLACK:
            break
        target, distance, bounds[kind, lane, best] = candidates[kind, lane, best], 0.0, np.inf
        for part in range(mixtures.shape[1]):
            share = mixtures[kind, part]
            if share != 0:
                own, row = part * distances.shape[1] + query, part * len(target_numbers) + target
                if not worked:
                    lay(queries, own, 1, dense.T, 1.0)
                total = sum_of_pair(dense[0], targets, row, overlap) - query_terms[1, own]
                distance += share * (query_terms[0, own] + terms[0, row] - terms[1, row] * total)
        insert(distances[kind, query], numbers[kind, query], distance, target_numbers[target])
        worked += 1
    for part in range(mixtures.shape[1] if worked else 0):
        lay(queries, part * distances.shape[1] + query, 1, dense.T, 0.0)
    return worked
