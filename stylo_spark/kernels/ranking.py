"""The few largest of many values: the leading authors, and the strongest evidence."""

from stylo_spark.kernels.compiled import F64, I64, NOBODY, Sparse, compiled
from stylo_spark.kernels.search import add_row, insert


@compiled
def keep_highest(scores: F64, negated: F64, columns: I64) -> None:
    """Lists each row's highest scores, negated, and their columns. The lists start as (inf, NOBODY).

    Reference:
        for i, row in enumerate(scores):
            best = [j for j in np.argsort(-row, kind="stable")[: columns.shape[1]] if row[j] > -np.inf]
            negated[i, : len(best)], columns[i, : len(best)] = -row[best], best
    """
    for row in range(len(scores)):
        bar = negated[row, -1]
        for column in range(scores.shape[1]):
            if -scores[row, column] < bar:
                insert(negated[row], columns[row], -scores[row, column], column)
                bar = negated[row, -1]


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
