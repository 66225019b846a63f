"""Author models, and the works to take out of them. Both are sums of counts, so holding out is exact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stylo_spark.dedup.works import first_with_same
from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.ragged import groups, places_within
from stylo_spark.methods.distances.method import Comparison, HeldOut
from stylo_spark.methods.distances.registry import verdict_method
from stylo_spark.methods.features.tally import Features, Rows, pack, stack, take
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.verdicts.kinds import Kinds
from stylo_spark.stages.catalog import Catalog, load_tally
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.job import Job
from stylo_spark.stages.nights.state import AUTHORS_FILE
from stylo_spark.stages.tasks import runs_of
from stylo_spark.store import files
from stylo_spark.store.arrays import save_arrays

# A sum in every view takes up to 300 kB. These bound how many a task or a bucket holds.
BUCKET_PIECES, FEWEST_BUCKET_SUMS = 2000, 32
FEW_SUMS, TASK_TEXTS, TASK_TEXTS_FOR_MANY_SUMS = 1000, 32_768, 4096
TEXTS_AT_ONCE = 512
PAIRS_AT_ONCE = 3_000_000

Partial = tuple[Rows, Features]  # the numbers of some sums, and a part of each


@dataclass(frozen=True)
class AuthorWorks:
    """One entry for each work and each author who has texts in it, in order of work."""

    work: Rows
    author: Rows
    texts: Rows  # how many
    first: Rows  # the first of them
    sum: Rows  # the number of their stored sum; NOBODY for a single text, which is its own
    author_texts: Rows  # (n_authors,)
    bucket_size: int
    buckets: int
    scratch: str

    def url(self, bucket: int) -> str:
        return files.join(self.scratch, f"sums-{bucket}.arrow")

    def entries(self, works: Rows) -> tuple[Rows, Rows]:
        """All the entries of these works: the index in `works`, and the entry."""
        starts = np.searchsorted(self.work, works)
        sizes = np.searchsorted(self.work, works, "right") - starts
        return np.repeat(np.arange(len(works)), sizes), np.repeat(starts, sizes) + places_within(sizes)

    def peers(self, catalog: Catalog, numbers: Rows) -> Rows:
        """How many texts each one's author has outside its work; 0 for a questioned text or a repeat."""
        index, entry = self.entries(catalog.work[numbers])
        own = self.author[entry] == catalog.author[numbers[index]]
        peers = np.zeros(len(numbers), np.int64)
        peers[index[own]] = self.author_texts[self.author[entry[own]]] - self.texts[entry[own]]
        return np.where(catalog.repeat[numbers], 0, peers)


@dataclass(frozen=True)
class Authors:
    sums: Features
    owned: AuthorWorks

    def comparisons(
        self, catalog: Catalog, numbers: Rows, texts: Features, whole: bool = False, memo: dict | None = None
    ) -> Iterator[tuple[Rows, Comparison]]:
        """Yields rows, a few at a time and by fold. Row i is text numbers[i]: `whole`, or some stand-in.

        Calls that share a `memo` work out the authors' side once.
        """
        owned = self.owned
        index, entry = owned.entries(catalog.work[numbers])
        distinct = np.unique(entry)
        sums = self._held(catalog, distinct, texts, numbers if whole else numbers[:0])
        costs = np.bincount(index, minlength=len(numbers)).clip(1)
        memo = {} if memo is None else memo
        most = max(16, min(TEXTS_AT_ONCE, PAIRS_AT_ONCE // len(owned.author_texts)))
        # Texts that are a whole work go together: then what is held out is the texts themselves.
        alone = np.bincount(index, owned.texts[entry], minlength=len(numbers)) == 1
        for members in groups(2 * catalog.fold[numbers] + alone):
            for rows in (members[run] for run in runs_of(costs[members], most, 1)):
                index, entry = owned.entries(catalog.work[numbers[rows]])
                firsts, works = np.unique(first_with_same(entry), return_inverse=True)
                entry, author = entry[firsts], owned.author[entry[firsts]]
                emptied = owned.texts[entry] == owned.author_texts[author]
                held = HeldOut(take(sums, np.searchsorted(distinct, entry)), author, emptied, index, works)
                fold = int(catalog.fold[numbers[rows[0]]])
                yield rows, Comparison(take(texts, rows), self.sums, held, fold, memo)

    def _held(self, catalog: Catalog, entries: Rows, texts: Features, at_hand: Rows) -> Features:
        """`texts` starts with the features of the texts `at_hand`, which need not be made again."""
        owned, families = self.owned, list(texts)
        number, first = owned.sum[entries], owned.first[entries]
        ready = (number == NOBODY) & np.isin(first, at_hand)
        by_number = np.argsort(at_hand)
        order, blocks = (
            [np.flatnonzero(ready)],
            [take(texts, by_number[at_hand.searchsorted(first[ready], sorter=by_number)])],
        )
        if len(rest := np.flatnonzero((number == NOBODY) & ~ready)):
            order.append(rest)
            blocks.append(catalog.features(first[rest], families))
        for members in groups(number // owned.bucket_size):
            if number[members[0]] != NOBODY:
                bucket, rows = divmod(number[members], owned.bucket_size)
                blocks.append({family: load_tally(owned.url(bucket[0]), family)[rows] for family in families})
                order.append(members)
        return take(stack(blocks), np.argsort(np.concatenate(order)))


def _author_works(catalog: Catalog, partitions: int, scratch: str) -> tuple[AuthorWorks, list[Rows]]:
    """With the tasks that will add them up."""
    labelled, n_authors = catalog.labelled, len(catalog.authors)
    keys = catalog.work[labelled].astype(np.int64) << 32 | catalog.author[labelled]
    _, index, texts = np.unique(keys, return_index=True, return_counts=True)
    first = labelled[index]
    sums = n_authors + int((texts > 1).sum())
    tasks = catalog.block_tasks(
        labelled, TASK_TEXTS if sums <= FEW_SUMS else TASK_TEXTS_FOR_MANY_SUMS, partitions
    )
    author_texts = np.bincount(catalog.author[labelled], minlength=n_authors)
    pieces = max(1, min(len(tasks), int(author_texts.max(initial=0))))  # of one sum
    size = max(1, min(max(FEWEST_BUCKET_SUMS, BUCKET_PIECES // pieces), -(-sums // partitions)))
    owned = AuthorWorks(
        work=catalog.work[first],
        author=catalog.author[first],
        texts=texts.astype(np.int32),
        first=first,
        sum=np.where(texts > 1, n_authors + np.cumsum(texts > 1) - 1, NOBODY).astype(np.int32),
        author_texts=author_texts,
        bucket_size=size,
        buckets=-(-sums // size),
        scratch=scratch,
    )
    return owned, tasks


def sum_authors(job: Job, modelled: Modelled) -> Authors:
    """Authors' sums come to the driver. Works' sums may be as many as the texts, so they stay in files."""
    shared, catalog = modelled.catalog, modelled.catalog.value
    owned, tasks = _author_works(catalog, job.engine.partitions, job.run.scratch)
    held = job.engine.broadcast(owned)
    found = job.engine.shuffle(
        "author models",
        tasks,
        [partial(_partial_sums, shared, held, modelled.needs.families)],
        partial(_whole_sums, shared, held),
        owned.buckets,
    )
    return Authors(stack([block for block in found if block] or [{}]), owned)


def save_authors(job: Job, modelled: Modelled, authors: Authors, kinds: Kinds | None) -> None:
    """Keeps what `attribute` needs to judge new texts, and another run to take this one as its reference."""
    if authors.sums and verdict_method(modelled.methods.value):
        sums = pack({family: tally for family, tally in authors.sums.items() if family not in FAMILIES})
        arrays = sums | {"names": modelled.catalog.value.authors} | (kinds.pack() if kinds else {})
        save_arrays(files.join(job.run.folder, AUTHORS_FILE), arrays)


def _partial_sums(
    shared: Broadcast[Catalog], held: Broadcast[AuthorWorks], families: Sequence[str], task: Rows
) -> Iterator[tuple[int, Partial]]:
    """Blocks are added up here, so that a bucket gets one piece a task."""
    catalog, owned, parts = shared.value, held.value, list[Partial]()
    for numbers in catalog.by_block(task):
        features = catalog.features(numbers, families)
        index, entry = owned.entries(catalog.work[numbers])
        work_sum = owned.sum[entry[owned.author[entry] == catalog.author[numbers[index]]]]
        parts += [_summed(destination, features) for destination in (catalog.author[numbers], work_sum)]
        parts = [_summed(np.concatenate([names for names, _ in parts]), *(sums for _, sums in parts))]
    ((names, sums),) = parts
    for members in groups(names // owned.bucket_size):
        yield int(names[members[0]]) // owned.bucket_size, (names[members], take(sums, members))


def _summed(destinations: Rows, *blocks: Features) -> Partial:
    """Each row of the blocks goes to the sum of that number, or to NOBODY."""
    names = np.unique(destinations[destinations != NOBODY])
    place = np.where(destinations == NOBODY, NOBODY, np.searchsorted(names, destinations))
    return names, _sums_by(place, len(names), blocks)


def _sums_by(place: Rows, n: int, blocks: Sequence[Features]) -> Features:
    """One family is stacked at a time, since a stack is a copy."""
    return {
        family: stack([{family: block[family]} for block in blocks])[family].sum_by(place, n)
        for family in blocks[0]
    }


def _whole_sums(
    shared: Broadcast[Catalog], held: Broadcast[AuthorWorks], bucket: int, pieces: list[Partial]
) -> Features:
    catalog, owned = shared.value, held.value
    place = np.concatenate([names for names, _ in pieces]) % owned.bucket_size
    sums = _sums_by(place, place.max() + 1, [features for _, features in pieces])
    n_authors = min(place.max() + 1, len(catalog.authors) - bucket * owned.bucket_size)
    if n_authors <= place.max():
        save_arrays(owned.url(bucket), pack(sums))
    return catalog.fitted.with_norms(take(sums, np.arange(n_authors))) if n_authors > 0 else {}
