"""Who wrote each paragraph of co-authored texts."""

from collections.abc import Sequence, Sized
from typing import Any

from stylo_spark.corpus import named_authors
from stylo_spark.engines.choice import SparkChoice
from stylo_spark.errors import InputError
from stylo_spark.methods.paragraphs.registry import chosen_paragraph_methods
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
from stylo_spark.progress import plural
from stylo_spark.stages.ingest.corpus import ingest
from stylo_spark.stages.ingest.documents import CORPUS_TABLES, Notice, write_corpus
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.attributing import attribute_paragraphs
from stylo_spark.stages.paragraphs.candidates import (
    NOT_ATTRIBUTED,
    SoloTexts,
    by_candidates,
    documents_of,
    require_two,
)
from stylo_spark.stages.paragraphs.panels import form_panels
from stylo_spark.stages.paragraphs.screening import screen
from stylo_spark.stages.paragraphs.tables import PARAGRAPH_TABLES
from stylo_spark.store.results import Result


def coauthors(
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
    window: int | None = None,
    reference: Path | None = None,
) -> Result:
    """Gives every paragraph of the questioned texts to a candidate, from texts that each wrote alone.

    `window` takes stretches of so many words for the paragraphs. The other arguments are as for `run`.
    """
    if window is not None and window < 1:
        raise InputError(f"--window takes a number of words, 1 or more, not {window}")
    options = {
        "methods": methods,
        "verdicts.authors": authors,
        "paragraphs.window": window,
        "models.reference": reference,
    }
    request = Request.of(corpus, out, spark, labels, questioned, settings, config, options)
    chosen = chosen_paragraph_methods(request.settings, strict=bool(methods))
    require_two(request.settings.verdicts.authors)

    def work(job: Job, inputs: Inputs) -> Result:
        texts = ingest(job, inputs)
        solo = SoloTexts(texts, documents := documents_of(texts))
        groups = by_candidates(
            texts, documents, named_authors(job.settings.verdicts.authors, list(solo.by_author))
        )
        obstacles = {names: why for names in groups if (why := solo.obstacle(names))}
        notices = [
            Notice(NOT_ATTRIBUTED, d.doc_id, why)
            for names, why in obstacles.items()
            for d in groups.pop(names)
        ]
        _require_any(groups, notices)

        planned, tagging = form_panels(job, texts, solo, groups)
        panels, remarks = screen(job, planned, chosen)
        _require_any(panels, notices + remarks)
        attribute_paragraphs(job, panels, chosen)
        write_corpus(job, texts, solo.notices + notices + remarks, name_works=False)
        return commit_job(job, texts, (*CORPUS_TABLES, "texts", *PARAGRAPH_TABLES), tagging.anew)

    return with_report(perform("coauthors", request, work))


def _require_any(left: Sized, notices: Sequence[Notice]) -> None:
    """With nothing to attribute the run fails, so that it does not replace an earlier result."""
    if not len(left):
        first, *others = sorted(notice for notice in notices if notice.kind == NOT_ATTRIBUTED)
        more = f" (nor can {plural(len(others), 'other text')})" if others else ""
        raise InputError(f"{first.subject} cannot be attributed{more}: {first.detail}")
