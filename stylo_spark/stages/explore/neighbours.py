"""Every text's nearest texts, exactly, and the votes of the five nearest labelled ones.

A task holds one block of queries and streams the corpus past it. Its lists are stored, so the next run
need only offer them the texts that are new, and search afresh for those that have lost a neighbour.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast
from stylo_spark.errors import Damaged
from stylo_spark.markers.ragged import groups
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.features.tally import Rows, take
from stylo_spark.methods.search.nearest import Stacked, offer
from stylo_spark.methods.search.pairs import NOBODY, Nearest
from stylo_spark.methods.search.votes import CONFIDENCES, HIGH, LOW, UNKNOWN, VOTERS, votes
from stylo_spark.progress import duration, log, plural
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import AuthorWorks
from stylo_spark.stages.fit.models import Modelled
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job
from stylo_spark.stages.nights.previous import Previous, Snapshot
from stylo_spark.stages.nights.state import StoredLists
from stylo_spark.stages.rows import ranked, spelled_out
from stylo_spark.stages.scores import Scores
from stylo_spark.stages.tasks import batches_of
from stylo_spark.store import files
from stylo_spark.store.arrays import Arrays, load_arrays, save_arrays
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.parquet import TableWriter

QUERY_ENTRIES = 24_000_000  # non-zero weights in a task's block of queries, at 12 bytes each
MOST_QUERIES, FEW_QUERIES = 16_384, 2000
TARGET_TEXTS, TARGET_WORDS = 16_384, 32_000_000
WORTH_TIMING, TIMED_QUERIES = 10**9, 256  # pairs, and of the sample

Lists = tuple[Nearest, Nearest]  # among the texts that may vote, and among the rest
Team = tuple[str, ...]  # methods that are searched in one pass. The first has all the parts of the others.


@dataclass(frozen=True)
class Search:
    """What every task of the search holds."""

    modelled: Modelled
    owned: Broadcast[AuthorWorks]
    top: int
    tables: TableWriter
    folder: str

    def method(self, name: str) -> Method:
        """Looks up one of the run's methods by its name."""
        return next(method for method in self.modelled.methods.value if method.name == name)


@dataclass
class Done:
    method: str
    part: int
    queries: Rows
    scores: Scores


class Searched(NamedTuple):
    # By method: a fingerprint of all that its lists depend on, and their files.
    versions: dict[str, str]
    lists: dict[str, StoredLists]
    scores: Scores


def find_neighbours(
    job: Job, corpus: Corpus, modelled: Modelled, owned: Broadcast[AuthorWorks], previous: Previous | None
) -> Searched:
    """Writes `neighbours` and `votes`, updating the previous run's lists where they still hold."""
    engine, settings = job.engine, job.settings.search
    catalog, methods = modelled.catalog.value, modelled.methods.value
    search = Search(modelled, owned, settings.top, job.run.tables, job.run.folder)
    searching = settings.model_dump()
    versions = {name: fingerprint(searching, version) for name, version in modelled.versions.items()}
    most = {
        method.name: int(min(MOST_QUERIES, QUERY_ENTRIES / max(1, method.query_entries(catalog.words))))
        for method in methods
    }
    now = Snapshot.of(corpus, catalog)
    now.save(job.run.folder)

    done: list[Done] = []
    first_part = 0
    kept = [name for name in versions if previous and previous.state.versions.get(name) == versions[name]]
    if previous and kept:
        number, updates = previous.snapshot.unchanged_in(now), []
        for name in kept:
            stored = previous.state.lists[name]
            for batch in batches_of(stored, [size for _, size in stored], most[name], engine.partitions):
                updates.append((name, [part for part, _ in batch]))
        fresh = plural(len(_fresh(catalog, number)), "new or changed text")
        log.info(f"Comparing the texts of the previous run with {fresh}")
        update = partial(_update, search, previous.folder, engine.broadcast(number))
        updated = engine.map("update neighbours", update, list(enumerate(updates)))
        first_part = len(updated)
        for each in updated:
            if isinstance(each, Damaged):
                log.warning(f"{each}, so those neighbours are searched afresh")
            else:
                done.append(each)

    queries = catalog.everything[(catalog.author == NOBODY) | (settings.queries == "all")]
    pending: dict[str, Rows] = {}
    for name in versions:
        answered = [each.queries for each in done if each.method == name]
        pending[name] = np.setdiff1d(queries, np.concatenate([[], *answered]))
    by_team = _teams(methods, pending)
    _announce(job, search, by_team)
    # Every task reads the whole corpus, so few queries are not split while other methods can fill the cores.
    shared = max(1, engine.partitions // max(1, len(by_team)))
    tasks = []
    for team, texts in by_team.items():
        cores = shared if len(texts) < FEW_QUERIES else engine.partitions
        for block in catalog.block_tasks(texts, most[team[0]], cores):
            tasks.append((first_part, team, block))
            first_part += len(team)
    done += chain.from_iterable(engine.map("search", partial(_search, search), tasks))

    scores = Scores.total(len(catalog.authors), (each.scores for each in done))
    lists = {
        name: [(each.part, len(each.queries)) for each in done if each.method == name] for name in versions
    }
    return Searched(versions, lists, scores)


class Links(NamedTuple):
    texts: Rows
    neighbours: Rows
    distances: np.ndarray


def nearest_unlabelled(folder: str, lists: StoredLists, most: int) -> Links:
    """Reads the links from each text to the `most` nearest that have no vote."""
    found = []
    for part, _ in lists:
        stored = load_arrays(_lists_url(folder, part))
        numbers, lengths = stored["numbers-1"], stored["distances-1"]
        rows, ranks = np.nonzero(numbers[:, :most] != NOBODY)
        found.append((stored["queries"][rows], numbers[rows, ranks], lengths[rows, ranks]))
    texts, neighbours, distances = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((neighbours, texts))
    return Links(texts[order], neighbours[order], distances[order])


def _teams(methods: Sequence[Method], pending: Mapping[str, Rows]) -> dict[Team, Rows]:
    """The queries that each team is to search for."""
    found, left = {}, dict(pending)
    for method in sorted(methods, key=lambda method: -len(method.parts)):
        parts = (part.name for _, part in method.parts if part.name in left)
        team = tuple(dict.fromkeys([method.name, *parts]))
        found[team] = reduce(np.intersect1d, (left[name] for name in team))
        left |= {name: np.setdiff1d(left[name], found[team]) for name in team}
    found |= {(name,): queries for name, queries in left.items() if len(queries)}
    return {team: queries for team, queries in found.items() if len(queries)}


def _announce(job: Job, search: Search, by_team: Mapping[Team, Rows]) -> None:
    n = len(search.modelled.catalog.value)
    pairs = {team: len(queries) * n for team, queries in by_team.items()}
    total, needs = sum(len(team) * count for team, count in pairs.items()), "a few seconds"
    if total > WORTH_TIMING:
        paces = job.engine.map("time a sample", partial(_pace, search), list(pairs))
        needs = "about " + duration(float(np.dot(paces, list(pairs.values()))) / job.engine.cores)
    methods = plural(len(set(chain.from_iterable(pairs))), "method")
    log.info(f"Searching {plural(total, 'pair')} of texts with {methods}: {needs}")


def _pace(search: Search, team: Team) -> float:
    """Seconds a pair, on an executor."""
    catalog, methods = search.modelled.catalog.value, list(map(search.method, team))
    targets = catalog.everything[catalog.shard == np.bincount(catalog.shard).argmax()][:TARGET_TEXTS]
    features, parts = catalog.features(targets, methods[0].families), [part for _, part in methods[0].parts]
    rows, fold = np.arange(min(TIMED_QUERIES, len(targets))), int(catalog.fold[targets[0]])
    queries = Stacked.of_queries([part.queries(take(features, rows), fold) for part in parts], targets[rows])
    offered = Stacked.of_targets([part.targets(features, fold) for part in parts], targets)
    lists = _for_each(methods, Nearest.empty(len(rows), 1), rows)
    timed = partial(offer, lists, _mixtures(methods), queries, offered, targets)
    timed()  # compiles the kernel, and fills the lists as a long search would
    started = time.perf_counter()
    timed()
    return (time.perf_counter() - started) / len(rows) / len(targets)


def _fresh(catalog: Catalog, number: Rows) -> Rows:
    """The texts that are not among `number`, which has what each text of the previous run is now."""
    fresh = np.ones(len(catalog) + 1, bool)
    fresh[number] = False
    return catalog.everything[fresh[:-1]]


def _search(search: Search, task: tuple[int, Team, Rows]) -> list[Done]:
    first_part, team, queries = task
    catalog, top = search.modelled.catalog.value, search.top
    empty = Nearest.empty(len(queries), max(top, VOTERS)), Nearest.empty(len(queries), top)
    found = _offered(catalog, list(map(search.method, team)), queries, empty, catalog.everything)
    return [_write(search, name, first_part + i, queries, found[i]) for i, name in enumerate(team)]


def _update(
    search: Search, folder: str, numbers: Broadcast[Rows], task: tuple[int, tuple[str, list[int]]]
) -> Done | Damaged:
    part, (name, old_parts) = task
    catalog, method, number = search.modelled.catalog.value, search.method(name), numbers.value
    try:
        loaded = [load_arrays(_lists_url(folder, old)) for old in old_parts]
    except Damaged as error:
        return error
    old = {key: np.concatenate([arrays[key] for arrays in loaded]) for key in loaded[0]}

    queries = number[old["queries"]]
    intact = queries != NOBODY
    if method.folded:
        intact &= old["folds"] == catalog.fold[queries]
    sides = []
    for side in range(2):
        before = old[f"numbers-{side}"]
        now = np.where(before == NOBODY, NOBODY, number[before])
        intact &= ((now == NOBODY) == (before == NOBODY)).all(axis=1)
        sides.append((old[f"distances-{side}"], now))
    labelled, questioned = (Nearest(far[intact], now[intact].astype(np.int64)) for far, now in sides)
    (lists,) = _offered(catalog, [method], queries[intact], (labelled, questioned), _fresh(catalog, number))
    return _write(search, name, part, queries[intact], lists)


def _offered(
    catalog: Catalog, team: Sequence[Method], numbers: Rows, lists: Lists, targets: Rows
) -> list[Lists]:
    """For each method, what the lists become."""
    if not len(numbers) or not len(targets):
        return [lists] * len(team)
    parts, mixtures = [part for _, part in team[0].parts], _mixtures(team)
    features = catalog.features(numbers, team[0].families)
    folds = catalog.fold[numbers] if team[0].folded else np.zeros(len(numbers), int)
    by_fold = []
    for rows in groups(folds):
        fold = int(folds[rows[0]])
        asked = [part.queries(take(features, rows), fold) for part in parts]
        queries = Stacked.of_queries(asked, catalog.work[numbers[rows]])
        by_fold.append((fold, queries, [_for_each(team, each, rows) for each in lists]))
    labelled = catalog.vouches[targets]
    for side, chosen in enumerate((targets[labelled], targets[~labelled])):
        for block in _target_blocks(catalog, chosen):
            features = catalog.features(block, team[0].families)
            for fold, queries, own in by_fold:
                offered = [part.targets(features, fold) for part in parts]
                offer(own[side], mixtures, queries, Stacked.of_targets(offered, catalog.work[block]), block)

    order = np.argsort(np.concatenate(groups(folds)))

    def joined(i: int, side: int) -> Nearest:
        distances = np.vstack([own[side].distances[i] for *_, own in by_fold])[order]
        return Nearest(distances, np.vstack([own[side].numbers[i] for *_, own in by_fold])[order])

    return [(joined(i, 0), joined(i, 1)) for i in range(len(team))]


def _mixtures(team: Sequence[Method]) -> np.ndarray:
    weights = [{part.name: weight for weight, part in method.parts} for method in team]
    return np.array([[own.get(name, 0) for name in weights[0]] for own in weights], float)


def _for_each(team: Sequence[Method], lists: Nearest, rows: Rows) -> Nearest:
    return Nearest(np.array([lists.distances[rows]] * len(team)), np.array([lists.numbers[rows]] * len(team)))


def _target_blocks(catalog: Catalog, targets: Rows) -> Iterator[Rows]:
    shards = [numbers for _, numbers in catalog.by_shard(targets)]
    costs = [len(texts) / TARGET_TEXTS + catalog.words[texts].sum() / TARGET_WORDS for texts in shards]
    for batch in batches_of(shards, 1000 * np.array(costs), 1000, 1):
        yield np.concatenate(batch)


def _lists_url(folder: str, part: int) -> str:
    return files.join(folder, f"lists-{part}.arrow")


def _write(search: Search, name: str, part: int, queries: Rows, lists: Lists) -> Done:
    catalog = search.modelled.catalog.value
    stored: Arrays = {"queries": queries, "folds": catalog.fold[queries]}
    for i, nearest in enumerate(lists):
        stored |= {f"distances-{i}": nearest.distances, f"numbers-{i}": nearest.numbers.astype(np.int32)}
    save_arrays(_lists_url(search.folder, part), stored)

    about = {"method": np.zeros(len(queries), np.int32), "doc_id": queries}
    nearest = lists[0].merged(lists[1], search.top)
    found = {"neighbour_id": nearest.numbers, "neighbour_author": catalog.author[nearest.numbers]}
    # Rounding can leave a hair below zero between texts with the same counts.
    neighbours = ranked(nearest.numbers != NOBODY, **about, **found, distance=nearest.distances.clip(0))
    voters = lists[0].numbers[:, :VOTERS]
    authors = np.where(voters == NOBODY, NOBODY, catalog.author[voters])
    winner, confidence = votes(authors)
    names = {"method": pa.array([name]), "confidence": pa.array(CONFIDENCES)}
    voted = about | {"author": winner, "confidence": confidence}
    for table, rows in (("neighbours", neighbours), ("votes", voted)):
        search.tables.write(table, part, spelled_out([rows], catalog.ids, catalog.authors, **names))

    peers = search.owned.value.peers(catalog, queries)
    truth = np.where((peers > 0) & (len(catalog.authors) > 1), catalog.author[queries], NOBODY)
    scores, hits = Scores(len(catalog.authors)), (authors == truth[:, None]).sum(axis=1)
    scores.add(("search", name, "p_at_5"), truth, hits, peers.clip(max=VOTERS))
    right = winner == truth
    scores.add(("votes", name, "accuracy"), truth, right)
    scores.add(("votes", name, "unknown"), truth, confidence == UNKNOWN)
    for level in (HIGH, LOW):
        scores.add(("votes", name, f"{CONFIDENCES[level]}_right"), truth, (confidence == level) & right)
        scores.add(("votes", name, f"{CONFIDENCES[level]}_wrong"), truth, (confidence == level) & ~right)
    return Done(name, part, queries, scores)
