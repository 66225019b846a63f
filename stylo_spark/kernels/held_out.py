"""Sums over a text and an author model from which the text's own work is taken out."""

import math

import numpy as np

from stylo_spark.kernels.compiled import F64, I64, Sparse, compiled
from stylo_spark.kernels.search import add_row


@compiled
def log_likelihoods(
    rates: Sparse,
    claims: tuple[I64, I64],
    models: tuple[Sparse, F64, F64],
    held: Sparse,
    held_terms: tuple[I64, I64, I64, I64],
    others: bool,
    counts: F64,
    out: F64,
) -> None:
    """Scores each claim as Σ rate * log2(model / prior), with the text's work taken out of the model.

    The model is the claimed author's or, with `others`, everyone else's. `counts` is then everyone's, and
    otherwise zeros. It saves time if one author's claims come together.

    Reference:
        authors, totals, prior = models  # a total for each claimed author's model, with the prior's
        entries, works, owners, held_totals = held_terms  # each text's range of `works`, the rows of `held`
        for i, (text, claimed) in enumerate(zip(*claims)):
            own = works[entries[text] : entries[text + 1]]
            gone = own[owners[own] != claimed] if others else own[owners[own] == claimed]
            model = counts + (-1 if others else 1) * authors[claimed] - held[gone].sum(axis=0) + prior
            model /= totals[claimed] - held_totals[gone].sum()
            out[i] = rates[text] @ np.log2(model / prior)  # a text's rates sum to 1
    """
    starts, columns, values = rates
    texts, claimed = claims
    authors, totals, prior = models
    entries, works, owners, held_totals = held_terms
    sign = -1 if others else 1
    for i in range(len(out)):
        text, total = texts[i], totals[claimed[i]]
        if i == 0 or claimed[i] != claimed[i - 1]:
            add_row(authors, claimed[i], sign, counts)
        for work in works[entries[text] : entries[text + 1]]:
            if (owners[work] != claimed[i]) == others:
                total -= held_totals[work]
                add_row(held, work, -1, counts)
        likelihood = 0.0
        for k in range(starts[text], starts[text + 1]):
            marker = np.uint32(columns[k])
            likelihood += values[k] * math.log(1 + counts[marker] / prior[marker])
        out[i] = (likelihood - math.log(total)) / math.log(2)
        for work in works[entries[text] : entries[text + 1]]:
            if (owners[work] != claimed[i]) == others:
                add_row(held, work, 1, counts)
        if i == len(out) - 1 or claimed[i] != claimed[i + 1]:
            add_row(authors, claimed[i], -sign, counts)


@compiled
def held_out_sums(
    counts: tuple[Sparse, Sparse, F64],
    entries: tuple[I64, I64, I64, I64],
    scaling: tuple[F64, F64, F64],
    absolute: bool,
    out: F64,
) -> None:
    """Sums what Delta needs to compare a text's z-scores, a, with an author's without that work, b.

    Reference:
        scaled, work_counts, author_counts = counts  # `scaled` is the texts' rates times `inverse`
        texts, works, slots, totals = entries  # pairs; then by work, its author's row and words without it
        inverse, centre, _ = scaling  # 1 / deviation, mean / deviation, and (2, n_words) to work in
        rest = (author_counts[slots] - work_counts) / totals[:, None]
        a, b = scaled[texts] - centre, rest[works, : len(centre)] * inverse - centre
        out[:] = np.sum([abs(a - b) if absolute else a * b, a * a, b * b], axis=2).T
    """
    scaled, work_counts, author_counts = counts
    texts, works, slots, totals = entries
    inverse, centre, room = scaling
    own, removed = room[0], room[1]
    for i in range(len(out)):
        own[:], removed[:] = 0, 0
        add_row(scaled, texts[i], 1, own)
        add_row(work_counts, works[i], 1, removed)
        author, per_word = author_counts[slots[works[i]]], 1 / totals[works[i]]
        cross = first = second = 0.0
        for j in range(len(centre)):
            a, b = own[j] - centre[j], (author[j] - removed[j]) * per_word * inverse[j] - centre[j]
            cross += abs(a - b) if absolute else a * b
            first, second = first + a * a, second + b * b
        out[i, 0], out[i, 1], out[i, 2] = cross, first, second
