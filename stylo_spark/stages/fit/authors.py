"""Sums each author's texts, and each work's. Both are integers, so holding a work out is exact.

The sums stay in files of a few hundred each. No process need hold them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_

import numpy as np

from stylo_spark.cores import on_cores
from stylo_spark.engines.engine import Broadcast, Engine
from stylo_spark.kernels.compiled import F32, NOBODY, Rows
from stylo_spark.kernels.sums import dense_rows
from stylo_spark.markers.ragged import groups, places_within
from stylo_spark.methods.features.tally import Features, stack, take
from stylo_spark.methods.style.space import Sides
from stylo_spark.stages.catalog import Catalog, load_tally
from stylo_spark.stages.fitted import pack, unpack
from stylo_spark.store import files
from stylo_spark.store.arrays import Arrays, load_arrays, save_arrays
from stylo_spark.store.objects import flatten, restore

# A sum takes up to 2 MB. These bound how many a file, or a task, holds.
SHARD_SUMS, FEWEST_SHARD_SUMS, SHARD_PIECES = 256, 64, 2000
FEW_SUMS, TASK_TEXTS, TASK_TEXTS_FOR_MANY_SUMS = 200, 32_768, 4096

Piece = tuple[Rows, Features]  # the numbers of some sums, and a part of each


@dataclass(frozen=True)
class Sums:
    """Numbered sums, in files of `size` each."""

    prefix: str
    size: int
    count: int

    def url(self, shard: int) -> str:
        """Locates a file."""
        return f"{self.prefix}-{shard}.arrow"

    def numbers(self) -> Sequence[Rows]:
        """Gives the numbers of each file's sums."""
        return groups(np.arange(self.count) // self.size)

    def take(self, numbers: Rows, families: Sequence[str]) -> Features:
        """Reads some sums, whose numbers must be in order."""
        blocks = [
            {name: load_tally(url, name)[rows] for name in families} for url, rows in self._places(numbers)
        ]
        return stack(blocks)

    def dense(self, numbers: Rows, family: str, columns: slice) -> tuple[F32, Rows]:
        """Reads a run of columns of some sums, and their totals. The numbers must be in order."""
        tallies = ((load_tally(url, family), rows) for url, rows in self._places(numbers))
        parts = [(dense_rows(each.counts, rows, columns), each.totals[rows]) for each, rows in tallies]
        counts, totals = map(np.concatenate, zip(*parts, strict=True))
        return counts, totals

    def _places(self, numbers: Rows) -> Iterator[tuple[str, Rows]]:
        for members in groups(numbers // self.size):
            shard, rows = divmod(numbers[members], self.size)
            yield self.url(shard[0]), rows

    def total(self, families: Sequence[str]) -> Features:
        """Adds up all the sums."""
        if not families or not self.count:
            return {}
        parts = [_summed([(0 * numbers, self.take(numbers, families))]) for numbers in self.numbers()]
        return _summed(parts)[1]

    def sides(self, shard: int, fold: int) -> Sides:
        """Reads a file's authors as they lie in a fold's space."""
        return restore(Sides, load_arrays(self.url(shard), [str(fold)]), str(fold))


@dataclass(frozen=True)
class AuthorWorks:
    """One entry for each work and each author who has texts in it, in order of work."""

    work: Rows
    author: Rows
    texts: Rows  # how many
    first: Rows  # the first of them
    sum: Rows  # their number in `works`; NOBODY for a single text, which is its own sum
    author_texts: Rows  # (n_authors,)
    authors: Sums
    works: Sums

    def entries(self, works: Rows) -> tuple[Rows, Rows]:
        """Finds all the entries of these works: the index in `works`, and the entry."""
        starts = np.searchsorted(self.work, works)
        sizes = np.searchsorted(self.work, works, "right") - starts
        return np.repeat(np.arange(len(works)), sizes), np.repeat(starts, sizes) + places_within(sizes)

    def alone(self, catalog: Catalog, numbers: Rows) -> np.ndarray:
        """Tells whether each text counts for its author, and is all of its work that counts for anyone."""
        index, entry = self.entries(catalog.work[numbers])
        return (np.bincount(index, self.texts[entry], len(numbers)) == 1) & catalog.vouches[numbers]

    def peers(self, catalog: Catalog, numbers: Rows) -> Rows:
        """Counts the texts of each one's author outside its work; 0 for a questioned text or a repeat."""
        index, entry = self.entries(catalog.work[numbers])
        own = self.author[entry] == catalog.author[numbers[index]]
        peers = np.zeros(len(numbers), np.int64)
        peers[index[own]] = self.author_texts[self.author[entry[own]]] - self.texts[entry[own]]
        return np.where(catalog.repeat[numbers], 0, peers)

    @property
    def first_work(self) -> int:
        """Works follow the authors in one numbering, from the start of a file."""
        return -(-self.authors.count // self.authors.size) * self.authors.size


def author_sums(folder: str, size: int, count: int) -> Sums:
    """Locates the authors' sums among a run's own files."""
    return Sums(files.join(folder, "authors"), size, count)


def sum_authors(
    engine: Engine, shared: Broadcast[Catalog], families: Sequence[str], folder: str, scratch: str
) -> Broadcast[AuthorWorks]:
    """Indexes the (work, author) pairs. Stores the authors' sums in `folder`, and the works' in `scratch`."""
    catalog = shared.value
    labelled, n_authors = catalog.labelled, len(catalog.authors)
    keys = catalog.work[labelled].astype(np.int64) << 32 | catalog.author[labelled]
    _, index, texts = np.unique(keys, return_index=True, return_counts=True)
    first, n_works = labelled[index], int((texts > 1).sum())
    most = TASK_TEXTS if n_authors + n_works <= FEW_SUMS else TASK_TEXTS_FOR_MANY_SUMS
    tasks = catalog.block_tasks(labelled, most, engine.partitions)
    author_texts = np.bincount(catalog.author[labelled], minlength=n_authors)
    pieces = max(1, min(len(tasks), int(author_texts.max(initial=0))))  # of one sum
    size = min(SHARD_SUMS, FEWEST_SHARD_SUMS * max(1, SHARD_PIECES // pieces // FEWEST_SHARD_SUMS))
    owned = AuthorWorks(
        work=catalog.work[first],
        author=catalog.author[first],
        texts=texts.astype(np.int32),
        first=first,
        sum=np.where(texts > 1, np.cumsum(texts > 1) - 1, NOBODY).astype(np.int32),
        author_texts=author_texts,
        authors=author_sums(folder, size, n_authors),
        works=Sums(files.join(scratch, "works"), size, n_works),
    )
    held, buckets = engine.broadcast(owned), -(-(owned.first_work + n_works) // size)
    steps = [partial(_pieces, shared, held, families)]
    engine.shuffle("author models", tasks, steps, partial(_store, shared, held), buckets)
    return held


def _pieces(
    shared: Broadcast[Catalog], held: Broadcast[AuthorWorks], families: Sequence[str], task: Rows
) -> Iterator[tuple[int, tuple[Rows, Arrays]]]:
    """Blocks are added up here, so that a file gets one piece a task."""
    catalog, owned, parts = shared.value, held.value, list[Piece]()
    for numbers in catalog.by_block(task):
        features = catalog.features(numbers, families)
        index, entry = owned.entries(catalog.work[numbers])
        work = owned.sum[entry[owned.author[entry] == catalog.author[numbers[index]]]]
        work = np.where(work == NOBODY, NOBODY, owned.first_work + work)
        new = [_summed([(each, features)]) for each in (catalog.author[numbers], work)]
        parts = [_summed([*parts, *new])]
    ((names, sums),) = parts
    for members in groups(names // owned.authors.size):
        yield int(names[members[0]]) // owned.authors.size, (names[members], pack(take(sums, members)))


def _summed(pieces: Sequence[Piece]) -> Piece:
    """Adds up the rows that have one number, except NOBODY's. Families take turns, as stacking copies."""
    numbers = np.concatenate([numbers for numbers, _ in pieces])
    names = np.unique(numbers[numbers != NOBODY])
    place = np.where(numbers == NOBODY, NOBODY, np.searchsorted(names, numbers))
    return names, {
        family: stack([{family: sums[family]} for _, sums in pieces])[family].sum_by(place, len(names))
        for family in pieces[0][1]
    }


def _store(
    shared: Broadcast[Catalog], held: Broadcast[AuthorWorks], bucket: int, packed: list[tuple[Rows, Arrays]]
) -> None:
    fitted, owned = shared.value.fitted, held.value
    sums = _summed([(numbers, unpack(arrays)) for numbers, arrays in packed])[1]
    if (work := bucket - owned.first_work // owned.authors.size) >= 0:
        save_arrays(owned.works.url(work), pack(sums), durable=False)
        return
    placed = on_cores(lambda fold: flatten(fitted.style(fold).space.sides(sums), str(fold)), fitted.folds)
    save_arrays(owned.authors.url(bucket), reduce(or_, placed, pack(sums)))
