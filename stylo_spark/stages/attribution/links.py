"""Writes the table `links`: each author's nearest other authors, and the chance that the two are one."""

from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np

from stylo_spark.kernels.compiled import F64, NOBODY, Rows
from stylo_spark.markers.views import WORDS
from stylo_spark.methods.answers.links import Likeness, links
from stylo_spark.methods.features.grams import counts_of
from stylo_spark.methods.features.tally import Features, stack, sum_by, take
from stylo_spark.methods.style.space import FOLDS, Sides
from stylo_spark.stages.attribution.attribute import Question
from stylo_spark.stages.attribution.lineup import work_sums
from stylo_spark.stages.job import Job
from stylo_spark.stages.rows import ranked, spelled_out
from stylo_spark.stages.tasks import batches_of

TASK_BLOCKS = 200  # pairs of the authors' files
KEPT_FILES = 4  # that the others pass, each being read once for them all

Piece = tuple[Rows, Likeness]  # some authors of one file, and their nearest so far


def write_links(job: Job, question: Question) -> None:
    """Sets every author against every other. A task takes some pairs of their files."""
    catalog, sums = question.modelled.catalog.value, question.owned.value.authors
    if len(catalog.fitted.folds) < 2:
        return
    files = -(-sums.count // sums.size)
    pairs = np.transpose(np.triu_indices(files)).tolist()
    blocks = sorted(pairs, key=lambda pair: (pair[0] // KEPT_FILES, pair[1]))
    tasks = batches_of(blocks, np.ones(len(blocks)), TASK_BLOCKS, job.engine.partitions)
    near = Likeness.empty(sums.count)
    for authors, found in job.engine.shuffle("links", tasks, [partial(_compare, question)], _merge, files):
        for whole, part in zip(near, found, strict=True):
            whole[authors] = part
    other, log10, probability = (each[:, : job.settings.search.top] for each in links(near))
    columns = {"other_author": other, "log10_lr": log10, "probability": probability}
    rows = ranked(other != NOBODY, author=np.arange(sums.count), **columns)
    job.run.tables.write("links", 0, spelled_out([rows], catalog.ids, catalog.authors))


def _compare(question: Question, blocks: list[list[int]]) -> Iterable[tuple[int, Piece]]:
    """Pieces are merged here, so that a file gets one a task."""
    model = question.modelled.catalog.value.fitted.style(FOLDS)
    found, read = dict[int, Piece](), lru_cache(KEPT_FILES + 2)(partial(_own, question))
    for first, second in blocks if model.is_tried else ():
        ours, our_sums, our_sides, our_rivals = read(first)
        theirs, their_sums, their_sides, their_rivals = read(second)
        if not (len(ours) and len(theirs)):
            continue
        products = model.space.products(our_sums, their_sums)
        if first == second:  # Either way round may differ in the last bit, and the files must not matter.
            products = np.where(ours[:, None] < theirs, products, products.swapaxes(1, 2))
        forth = model.ratios(our_sides, their_sides, products, our_rivals).without(ours[:, None] == theirs)
        back = (
            forth
            if first == second
            else model.ratios(their_sides, our_sides, products.swapaxes(1, 2), their_rivals)
        )
        ways = {
            first: (ours, Likeness.of(forth, back, theirs)),
            second: (theirs, Likeness.of(back, forth, ours)),
        }
        for file, piece in ways.items():
            found[file] = _merge(file, [found[file], piece] if file in found else [piece])
    return found.items()


def _merge(_file: int, pieces: list[Piece]) -> Piece:
    return pieces[0][0], Likeness.nearest(*(each for _, each in pieces))


def _own(question: Question, shard: int) -> tuple[Rows, Features, Sides, F64]:
    """A file's authors who have words enough, without the works that stand under another name too."""
    catalog, owned = question.modelled.catalog.value, question.owned.value
    model, authors, fewest = catalog.fitted.style(FOLDS), owned.authors, question.settings.verdicts.min_words
    numbers = np.arange(authors.count)[shard * authors.size :][: authors.size]
    sums, sides = authors.take(numbers, model.grams.compared), authors.sides(shard, FOLDS)
    (shared,) = np.nonzero(
        (np.bincount(owned.work)[owned.work] > 1) & (owned.author // authors.size == shard)
    )
    changed, place = np.unique(owned.author[shared] - numbers[0], return_inverse=True)
    rows = np.setdiff1d(np.flatnonzero(sides.words >= fewest), changed)
    parts = [(numbers[rows], take(sums, rows), sides[rows])]
    if len(shared):
        copied = sum_by(work_sums(catalog, owned, shared, sums), place, len(changed))
        rest = {family: tally[changed] - copied[family] for family, tally in sums.items()}
        if len(rows := np.flatnonzero(rest[counts_of(WORDS)].totals >= fewest)):
            parts.append((numbers[changed[rows]], rest := take(rest, rows), model.space.sides(rest)))
    kept, features, placed = zip(*parts, strict=True)
    sides = Sides.stacked(placed)
    return np.concatenate(kept), stack(features), sides, model.rivals(sides)
