"""The few largest of many values: the leading authors, and the strongest evidence."""

import numpy as np

from stylo_spark.kernels.compiled import F64, I64, NOBODY, Sparse, compiled
from stylo_spark.kernels.search import add_row, insert


@compiled
def keep_least(values: F64, allowed: np.ndarray, first: int, least: F64, numbers: I64) -> None:
    """Adds each row's allowed values to its list of the least, numbered from `first`, after those in it.

    The lists start as (inf, NOBODY).

    Reference:
        for i, row in enumerate(np.where(allowed, values, np.inf)):
            found = sorted([*zip(least[i], numbers[i]), *zip(row, first + np.arange(len(row)))])
            least[i], numbers[i] = zip(*found[: least.shape[1]])
    """
    for row in range(len(values)):
        bar = least[row, -1]
        for column in range(values.shape[1]):
            if values[row, column] < bar and allowed[row, column]:
                insert(least[row], numbers[row], values[row, column], first + column)
                bar = least[row, -1]


@compiled
def add_up_ratios(
    scores: F64, tables: tuple, allowed: np.ndarray, firsts: I64, but: I64, sums: F64, lists: tuple
) -> None:
    """Adds some authors to each text's `Totals` and its two lists, but for one column, and for NOBODY.

    The sums run in the authors' order, so it cannot matter how many come at a time.

    Reference:
        for i, j in np.ndindex(scores.shape):
            likelihood, floor, discount, printed, unlike = (each[i, j] for each in tables)
            if j == but[i] or firsts[i] == NOBODY:
                continue
            if not allowed[i, j]:
                sums[i, 6:] = sums[i, 6] + likelihood, max(sums[i, 7], likelihood)
                continue
            sums[i, 0] += 1
            if np.isfinite(scores[i, j]):
                sums[i, 1:6] += 1, likelihood, floor, discount - 1, printed
                for least, numbers in lists if unlike or floor > 0 else lists[:1]:
                    found = sorted([*zip(least[i], numbers[i]), (-scores[i, j], firsts[i] + j)])
                    least[i], numbers[i] = zip(*found[:-1])
    """
    likelihoods, floors, discounts, printed, unlike = tables
    (best, leaders), (nearest, lacking) = lists
    for i in np.flatnonzero(firsts != NOBODY):
        asked, candidates, likelihood, floor, discount, prints, outsiders, likeliest = sums[i]
        for j in range(scores.shape[1]):
            if j == but[i]:
                continue
            if not allowed[i, j]:
                outsiders, likeliest = outsiders + likelihoods[i, j], max(likeliest, likelihoods[i, j])
                continue
            asked += 1
            negated = -scores[i, j]
            if negated < np.inf:
                candidates, likelihood = candidates + 1, likelihood + likelihoods[i, j]
                floor, discount, prints = (
                    floor + floors[i, j],
                    discount + (discounts[i, j] - 1),
                    prints + printed[i, j],
                )
                if negated <= best[i, -1]:
                    insert(best[i], leaders[i], negated, firsts[i] + j)
                if negated <= nearest[i, -1] and (unlike[i, j] or floors[i, j] > 0):
                    insert(nearest[i], lacking[i], negated, firsts[i] + j)
        sums[i] = asked, candidates, likelihood, floor, discount, prints, outsiders, likeliest


@compiled
def _per_word(sums: tuple[F64, I64, Sparse, I64], slot: int, entry: int) -> float:
    _, totals, _, work_totals = sums
    return 1 / (totals[slot] - (work_totals[entry] if entry != NOBODY else 0))


@compiled
def strongest(texts: I64, sides: tuple, counts: tuple, space: tuple, out: tuple) -> None:
    """Lists the markers that most favour each text's best author over its rival.

    Reference:
        slots, entries, norms = sides  # (n_texts, 2): each author's row, held-out work or NOBODY, and length
        roots, tokens, own = counts  # two of (authors' counts, totals, works' counts, totals); texts' rates
        pulls, centre, _ = space  # P (x - c) for each text; last, (4, n_markers) zeros to work in
        weights, markers, rates = out  # negated weights, starting as inf; the rates are own, best and rival

        def rate(side, authors, totals, works, work_totals):
            slot, work = slots[text, side], entries[text, side]
            held, held_total = (0, 0) if work == NOBODY else (works[work], work_totals[work])
            return (authors[slot] - held) / (totals[slot] - held_total)

        for text in texts:
            first, second = ((rate(side, *roots) - centre) / norms[text, side] for side in (0, 1))
            lead, best, rival = pulls[text] * (first - second), rate(0, *tokens), rate(1, *tokens)
            fit = (lead > 0) & (abs(own[text] - best) < abs(own[text] - rival))
            for rank, j in enumerate(sorted(np.flatnonzero(fit), key=lambda j: -lead[j])[: markers.shape[1]]):
                weights[text, rank], markers[text, rank] = -lead[j], j
                rates[text, rank] = own[text, j], best[j], rival[j]
    """
    slots, entries, norms = sides
    roots, tokens, own_rates = counts
    pulls, centre, room = space
    weights, markers, rates = out
    own, lead = room[2], room[3]
    for text in texts:
        slot, entry = slots[text], entries[text]
        first, second = 1 / norms[text, 0], 1 / norms[text, 1]
        ours, theirs = roots[0][slot[0]], roots[0][slot[1]]
        our_scale, their_scale = (
            first * _per_word(roots, slot[0], entry[0]),
            second * _per_word(roots, slot[1], entry[1]),
        )
        for j in range(len(lead)):
            lead[j] = ours[j] * our_scale - theirs[j] * their_scale - centre[j] * (first - second)
        for side, scale in enumerate((-our_scale, their_scale)):
            if entry[side] != NOBODY:
                add_row(roots[2], entry[side], scale, lead)
                add_row(tokens[2], entry[side], 1.0, room[side])
        add_row(own_rates, text, 1.0, own)

        ours, theirs, pull, bar = tokens[0][slot[0]], tokens[0][slot[1]], pulls[text], 0.0
        our_scale, their_scale = _per_word(tokens, slot[0], entry[0]), _per_word(tokens, slot[1], entry[1])
        for j in range(len(lead)):
            if pull[j] * lead[j] > bar:
                best, rival = (ours[j] - room[0, j]) * our_scale, (theirs[j] - room[1, j]) * their_scale
                if abs(own[j] - best) < abs(own[j] - rival):
                    insert(weights[text], markers[text], -pull[j] * lead[j], j)
                    bar = max(0.0, -weights[text, -1])
        for rank, j in enumerate(markers[text]):
            rates[text, rank, 0] = own[j]
            rates[text, rank, 1] = (ours[j] - room[0, j]) * our_scale
            rates[text, rank, 2] = (theirs[j] - room[1, j]) * their_scale
        room[:3] = 0
