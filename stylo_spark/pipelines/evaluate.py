"""Measures the methods on the user's labelled texts."""

from collections.abc import Sequence
from typing import Any

from stylo_spark.engines.choice import SparkChoice
from stylo_spark.errors import InputError
from stylo_spark.methods.distances.registry import chosen_methods
from stylo_spark.methods.paragraphs.method import ParagraphMethod
from stylo_spark.methods.paragraphs.registry import chosen_paragraph_methods
from stylo_spark.pipelines.run import analyse, commit, settle_corpus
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
from stylo_spark.stages.evaluation.examination import examine, ratio_metrics, write_false_matches
from stylo_spark.stages.evaluation.experiments import FRAGMENTS, marker_usage, try_fragments
from stylo_spark.stages.evaluation.robustness import ROBUSTNESS_TABLES, vary_settings
from stylo_spark.stages.ingest.corpus import ingest
from stylo_spark.stages.ingest.documents import CORPUS_TABLES, write_corpus
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.candidates import SoloTexts, documents_of, require_two
from stylo_spark.stages.paragraphs.evaluation import contestants, cross_validate
from stylo_spark.stages.paragraphs.panels import Panel
from stylo_spark.stages.paragraphs.tagging import tag
from stylo_spark.store.results import Result


def evaluate(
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
    paragraphs: bool = False,
) -> Result:
    """Does all that `run` does, then the experiments for `metrics`, and then the same under other settings.

    With `paragraphs`, it cross-validates the methods of `coauthors` instead.
    """
    options = {
        "methods": methods,
        "verdicts.authors": authors,
        "verdicts.closed": closed,
        "models.reference": reference,
    }
    request = Request.of(corpus, out, spark, labels, questioned, settings, config, options)
    if paragraphs:
        return _evaluate_paragraphs(request, chosen_paragraph_methods(request.settings, strict=bool(methods)))
    chosen = chosen_methods(request.settings.methods)

    def work(job: Job, inputs: Inputs) -> Result:
        texts = ingest(job, inputs)
        if not len(texts.catalog.authors):
            raise InputError(
                f"no text in {inputs.corpus} has an author, so there is nothing to evaluate; see --labels"
            )
        analysis = analyse(
            job, inputs, settle_corpus(job, texts, force), chosen, refit=refit, examine=examine
        )
        write_false_matches(job.run.tables, analysis.question, analysis.scores)
        fragments = [try_fragments(job, analysis.corpus, analysis.question, length) for length in FRAGMENTS]
        vary_settings(job, analysis.corpus, analysis.question, analysis.scores)
        usage = marker_usage(job, analysis.question)
        return commit(
            job,
            analysis,
            ("false_matches", *ROBUSTNESS_TABLES),
            (ratio_metrics(analysis.scores), *fragments, usage),
        )

    return with_report(perform("evaluate", request, work))


def _evaluate_paragraphs(request: Request, methods: Sequence[ParagraphMethod]) -> Result:
    if request.questioned:
        raise InputError("--paragraphs evaluates on labelled texts; for --questioned texts, use `coauthors`")
    require_two(request.settings.verdicts.authors)

    def work(job: Job, inputs: Inputs) -> Result:
        corpus = ingest(job, inputs)
        solo = SoloTexts(corpus, documents_of(corpus))
        names = contestants(solo, job.settings)
        sample = [
            text for name in names for text in solo.sample(name, job.settings.paragraphs.evaluation_words)
        ]
        tagging = tag(job, corpus, sample)
        authors, notices = cross_validate(job, Panel.of(corpus, tagging, names, sample), methods)
        write_corpus(job, corpus, [*solo.notices, *notices], name_works=False)
        return commit_job(job, corpus, (*CORPUS_TABLES, "metrics"), tagging.anew, {"authors": authors})

    return perform("evaluate-paragraphs", request, work)
