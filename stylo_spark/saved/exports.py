"""What `export` can write. Each gives the lines of a file, from a stored run and the method asked for."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from stylo_spark.errors import InputError
from stylo_spark.kernels.compiled import F64
from stylo_spark.markers.characters import with_final_sigmas
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.methods.distances.square import square_distances
from stylo_spark.methods.distances.trees import newick, stored_tree, ward_d
from stylo_spark.methods.distances.word_lists import WordListMethod
from stylo_spark.methods.features.scaling import Scaling, rate_moments
from stylo_spark.methods.features.vocabulary import TOKENS
from stylo_spark.progress import log
from stylo_spark.saved.stored import StoredRun
from stylo_spark.stages.catalog import BLOCK_TEXTS
from stylo_spark.store.parquet import read_parts
from stylo_spark.store.spreadsheets import Line

MOST_TEXTS = 5000  # their square table takes about 1 GB to make, and 300 MB as a file
LINKED = 3  # nearest texts, with the weights 3, 2 and 1, as in stylo's networks
WORD_LISTS = [name for name, kind in METHODS.items() if issubclass(kind, WordListMethod)]


def word_table(run: StoredRun, method: Method | None, standardised: bool) -> Iterator[Line]:
    """Yields each text's rates or z-scores of the method's words, or else of the whole vocabulary."""
    if not run.state.model or not isinstance(method, WordListMethod | None):
        raise InputError(
            f"word frequencies belong to {' and '.join(WORD_LISTS)}: run with one of those, and give no "
            "other as --method. The counts of the other methods are in the table `markers`"
        )
    vocabulary, scaling = (catalog := run.catalog).fitted.vocabulary(), catalog.fitted.scaling()
    columns = method.columns if method else np.arange(vocabulary.n_words)
    for each in [method] if method else map(run.method, filter(WORD_LISTS.__contains__, run.methods)):
        if isinstance(each, WordListMethod):
            log.info(f"{each.name} compares the first {len(each.columns):,} words")
    yield ["doc_id", *map(with_final_sigmas, vocabulary.tokens.take(columns).to_pylist())], ()
    moments = np.zeros(1, object)
    for start in range(0, len(catalog), BLOCK_TEXTS):
        texts = catalog.everything[start : start + BLOCK_TEXTS]
        tally = catalog.features(texts, [TOKENS])[TOKENS]
        moments, rates = moments + rate_moments(tally), tally.rates()[:, columns].toarray()
        if standardised:
            rates = (rates - scaling.means[columns]) * scaling.inverse_deviations[columns] + 0.0
        for name, row in zip(catalog.ids.take(texts).to_pylist(), rates, strict=True):
            yield [name], row.tolist()
    if not standardised and not np.array_equal(Scaling.of(moments, len(catalog)).means, scaling.means):
        log.warning(
            "The run took its means and deviations from other rows than these, since it counts copies once "
            "and keeps its models from night to night. To reproduce its Deltas exactly, export zscores"
        )


def distances(run: StoredRun, method: Method) -> Iterator[Line]:
    """Yields the square table of distances between all the texts."""
    table, ids = _square(run, method), run.catalog.ids.to_pylist()
    yield ["doc_id", *ids], ()
    for name, row in zip(ids, table, strict=True):
        yield [name], row.tolist()


def tree(run: StoredRun, method: Method) -> str:
    """Gives Ward's tree of all the texts, in the Newick format."""
    if run.result.texts < 2:
        raise InputError("a tree needs at least two texts")
    return newick(ward_d(_square(run, method)), run.catalog.ids.to_pylist(), lengths=True)


def _square(run: StoredRun, method: Method) -> F64:
    if run.result.texts > MOST_TEXTS:
        raise InputError(
            f"the distances between all texts, and their tree, are for at most {MOST_TEXTS:,} texts, and "
            f"this run has {run.result.texts:,}: export the network, query the table `neighbours`, "
            "or run on fewer texts"
        )
    catalog = run.current[0] if method.gives_verdicts else run.catalog
    return square_distances(method, catalog.features(catalog.everything, method.families), catalog.fold)


def network(run: StoredRun, method: Method) -> Iterator[Line]:
    """Yields edges to the nearest texts. Two texts that chose each other have one, with both weights."""
    weights: Counter[tuple[str, ...]] = Counter()
    linked = (pc.field("method") == method.name) & (pc.field("rank") <= LINKED)
    for url in run.result.parts.get("neighbours", []):
        rows = read_parts("neighbours", [url], ["doc_id", "neighbour_id", "rank", "method"])
        for row in rows.filter(linked).to_pylist():
            weights[tuple(sorted((row["doc_id"], row["neighbour_id"])))] += LINKED + 1 - row["rank"]
    yield ["Source", "Target", "Type", "Weight"], ()
    for pair, weight in sorted(weights.items()):
        yield [*pair, "Undirected"], [weight]


def consensus_tree(out: str) -> str:
    """Gives the stored consensus tree, in the Newick format."""
    from stylo_spark.store.sql import connect, plain_errors

    with connect(out) as connection, plain_errors():
        forks, ids = stored_tree(connection.sql("FROM consensus").to_arrow_table())
    if not forks:
        raise InputError(
            f"{out} has no consensus tree: it comes from `evaluate` with {' or '.join(WORD_LISTS)}, on three "
            "texts or more, and lasts until the next `run`"
        )
    return newick(forks, ids, lengths=False)
