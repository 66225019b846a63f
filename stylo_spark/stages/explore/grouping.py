"""Groups any number of texts, a block at a time.

The neighbour lists sort the texts into blocks, and a task groups one block. Further rounds do the same with
the groups, since one hand's texts may have filled several blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from stylo_spark.dedup.works import first_with_same
from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.ragged import groups, turns
from stylo_spark.methods.clusters import Grouping, blocks_of, find_groups, unit_vectors
from stylo_spark.methods.features.grams import roots_of
from stylo_spark.methods.features.tally import Features, Rows, stack, take
from stylo_spark.methods.search.pairs import NOBODY
from stylo_spark.methods.view_models import ViewModels
from stylo_spark.methods.whitening import sum_by
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.explore.neighbours import Links
from stylo_spark.stages.job import Job

BLOCK, MOST_ROUNDS = 800, 3
DELEGATES = 8  # texts that stand for a group in a later round
RESAMPLINGS, FEWEST_RESAMPLINGS = 100, 8  # in all the blocks together, and in each

Piece = tuple[Rows, Features]  # some texts, and their root rates by view


@dataclass(frozen=True)
class Round:
    """What its tasks hold. An item is a group that the earlier rounds have made, or a single text."""

    models: ViewModels
    baseline: float
    item: Rows  # of each text, or NOBODY
    block: Rows  # of each item
    seed: int


def group_texts(
    job: Job, shared: Broadcast[Catalog], texts: Rows, links: Links, models: ViewModels, baseline: float
) -> Grouping:
    """For every text of the catalog. A group goes by the number of the first of its `texts`."""
    catalog = shared.value
    group, support = catalog.everything, np.ones(len(catalog))
    for _ in range(MOST_ROUNDS):
        firsts, own = np.unique(first_with_same(group[texts]), return_inverse=True)
        item = np.full(len(catalog), NOBODY)
        item[texts] = own
        one, other = item[links.texts], item[links.neighbours]
        usable = (one != NOBODY) & (other != NOBODY) & (one != other)
        block = blocks_of(len(firsts), (one[usable], other[usable]), links.distances[usable], BLOCK)

        given = job.engine.broadcast(Round(models, baseline, item, block, job.settings.seed))
        tasks = catalog.shard_tasks(texts[turns(own) < DELEGATES], job.engine.partitions)
        steps, finish = [partial(_profiles, shared, given)], partial(_group_block, shared, given)
        leader, firmness = np.arange(len(firsts)), np.ones(len(firsts))
        for items, found in job.engine.shuffle("groups", tasks, steps, finish, int(block.max()) + 1):
            leader[items], firmness[items] = items[first_with_same(found.group)], found.support

        # A group is as firm as its parts are on the whole, times the firmness of their joining.
        joined = leader[own]
        sizes = np.bincount(joined)[joined]
        group[texts] = texts[firsts[joined]]
        support[texts] = np.bincount(joined, support[texts])[joined] / sizes * firmness[own]
        texts = texts[sizes > 1]
        if not block.any() or not len(texts):
            break
    return Grouping(group, support)


def _profiles(shared: Broadcast[Catalog], given: Broadcast[Round], task: Rows) -> Iterator[tuple[int, Piece]]:
    catalog, models = shared.value, given.value.models
    for numbers in catalog.by_block(task):
        found = models.grams.profile(catalog.streams(numbers), list(models.directions))
        roots = {view: found[roots_of(view)] for view in models.directions}
        block = given.value.block[given.value.item[numbers]]
        yield from ((int(block[rows[0]]), (numbers[rows], take(roots, rows))) for rows in groups(block))


def _group_block(
    shared: Broadcast[Catalog], given: Broadcast[Round], _block: int, pieces: list[Piece]
) -> tuple[Rows, Grouping]:
    numbers, now = np.concatenate([numbers for numbers, _ in pieces]), given.value
    order = np.argsort(numbers)  # Float sums depend on their order, so fix it.
    roots, numbers = take(stack([features for _, features in pieces]), order), numbers[order]
    whitened = [
        model.whitened(roots[view].rates().astype(np.float32).toarray())
        for view, model in now.models.directions.items()
    ]
    items, sums, sizes = sum_by(unit_vectors(whitened, shared.value.words[numbers]), now.item[numbers])
    means, resamplings = (sums / sizes[:, None]).astype(np.float32), RESAMPLINGS // (int(now.block.max()) + 1)
    return items, find_groups(
        means, sizes.astype(int), now.baseline, max(FEWEST_RESAMPLINGS, resamplings), now.seed
    )
