"""The main job: count, model, attribute and rank every text."""

from typing import Any, NamedTuple

import pyarrow as pa

from stylo_spark.engines.choice import SparkChoice
from stylo_spark.methods.answers.verdicts import candidates_among
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.distances.registry import chosen_methods
from stylo_spark.pipelines.start import (
    Names,
    Overrides,
    Path,
    Paths,
    Request,
    commit_job,
    perform,
    with_report,
)
from stylo_spark.stages.attribution.attribute import Examiner, Question, attribute
from stylo_spark.stages.attribution.links import write_links
from stylo_spark.stages.attribution.pools import Pools
from stylo_spark.stages.attribution.works import judge_works
from stylo_spark.stages.explore.clusters import write_clusters
from stylo_spark.stages.explore.describe import describe
from stylo_spark.stages.explore.neighbours import Searched, find_neighbours
from stylo_spark.stages.fit.authors import sum_authors
from stylo_spark.stages.fit.models import build_models, suited_to
from stylo_spark.stages.ingest.corpus import Corpus, ingest
from stylo_spark.stages.ingest.documents import CORPUS_TABLES, write_corpus
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.ingest.quotations import leave_out_shared
from stylo_spark.stages.job import Job
from stylo_spark.stages.nights.changes import write_changes
from stylo_spark.stages.nights.guards import refuse_losses
from stylo_spark.stages.nights.previous import Previous
from stylo_spark.stages.nights.unchanged import basis_of, keep_answers
from stylo_spark.stages.scores import Scores
from stylo_spark.store.results import Result

ANSWERS = (
    "markers", "background", "neighbours", "votes", "candidates", "verifications", "verdicts",
    "work_verdicts", "evidence", "styles", "clusters", "links", "metrics",
)  # fmt: skip
TABLES = (*CORPUS_TABLES, *ANSWERS, "changes")


def run(
    corpus: Any,
    out: Path,
    spark: SparkChoice = None,
    labels: Path | None = None,
    questioned: Paths = (),
    methods: Names = None,
    settings: Overrides = None,
    *,
    config: Path | None = None,
    authors: Names = None,
    closed: bool = False,
    reference: Path | None = None,
    refit: bool = False,
    force: bool = False,
) -> Result:
    """Says who wrote each text of a corpus, commits the tables to `out`, and writes the report.

    corpus: a folder or a file of rows; or, with `spark`, a DataFrame with the columns of such a file.
    spark: a SparkSession, classic or Connect, or a master's URL. Without it, this machine's cores are used.
    settings: values by key, such as {"kld.mu": 500}. They win over the TOML file `config`.

    The other arguments are the options of `stylo-spark run`.
    """
    options = {
        "methods": methods,
        "verdicts.authors": authors,
        "verdicts.closed": closed,
        "models.reference": reference,
    }
    request = Request.of(corpus, out, spark, labels, questioned, settings, config, options)
    chosen = chosen_methods(request.settings.methods)

    def work(job: Job, inputs: Inputs) -> Result:
        texts = settle_corpus(job, ingest(job, inputs), force)
        basis = basis_of(job, inputs, texts)
        if job.run.previous and not refit and keep_answers(job, texts, basis, ANSWERS):
            return commit_job(job, texts, TABLES, int(texts.counted.sum()), job.run.previous.state)
        return commit(job, analyse(job, inputs, texts, chosen, refit=refit), basis=basis)

    return with_report(perform("run", request, work))


class Analysis(NamedTuple):
    corpus: Corpus
    question: Question
    scores: Scores
    searched: Searched


def settle_corpus(job: Job, corpus: Corpus, force: bool) -> Corpus:
    """The texts as they will be judged."""
    if not force:
        refuse_losses(job, corpus)
    return leave_out_shared(job, corpus)


def analyse(
    job: Job,
    inputs: Inputs,
    corpus: Corpus,
    methods: list[type[Method]],
    *,
    refit: bool,
    examine: Examiner | None = None,
) -> Analysis:
    """Writes the tables that account for the texts, and the answers except for `metrics`."""
    write_corpus(job, corpus)
    asked = candidates_among(corpus.catalog.authors.to_pylist(), job.settings.verdicts.authors)
    previous = Previous.load(job.run.previous) if job.run.previous and not refit else None
    modelled = build_models(job, inputs, corpus, suited_to(job, corpus, methods), previous)
    describe(job, corpus, modelled)
    owned = sum_authors(
        job.engine, modelled.catalog, modelled.needs.families, job.run.folder, job.run.scratch
    )
    everyone = owned.value.authors.total(modelled.needs.markers)
    pools = job.engine.broadcast(Pools.of(corpus.texts["pool"], corpus.catalog))
    question = Question(modelled, owned, everyone, asked, pools, job.settings, job.run.tables)
    scores = attribute(job.engine, question, corpus.catalog.everything, examine)
    judge_works(job, corpus, question)
    write_links(job, question)
    searched = find_neighbours(job, corpus, modelled, owned, previous)
    write_clusters(job, corpus, modelled, searched, scores.named, afresh=refit)
    return Analysis(corpus, question, scores, searched)


def commit(
    job: Job,
    analysis: Analysis,
    more_tables: tuple[str, ...] = (),
    more_metrics: tuple[pa.Table, ...] = (),
    basis: str | None = None,
) -> Result:
    """Writes the last tables, and commits the run."""
    corpus, question, scores, searched = analysis
    names = corpus.catalog.authors.to_pylist()
    metrics = [scores.table(names), searched.scores.table(names), *more_metrics]
    job.run.tables.write("metrics", 0, pa.concat_tables(metrics))
    write_changes(job, corpus.catalog.ids)
    state = question.modelled.state.model_dump(exclude_none=True) | {
        "shard_authors": question.owned.value.authors.size if names else 0,
        "versions": searched.versions,
        "lists": searched.lists,
        "basis": basis,
    }
    return commit_job(job, corpus, TABLES + more_tables, int(corpus.counted.sum()), state)
