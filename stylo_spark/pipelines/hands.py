"""How many people wrote each text, and which parts."""

from typing import Any

from stylo_spark.engines.choice import SparkChoice
from stylo_spark.errors import InputError
from stylo_spark.pipelines.start import Overrides, Path, Request, commit_job, perform, with_report
from stylo_spark.settings import MOST_HANDS
from stylo_spark.stages.ingest.corpus import ingest
from stylo_spark.stages.ingest.documents import CORPUS_TABLES, write_corpus
from stylo_spark.stages.ingest.inputs import Inputs
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.hands import HANDS_TABLES, find_hands
from stylo_spark.store.results import Result


def hands(
    corpus: Any,
    out: Path,
    spark: SparkChoice = None,
    settings: Overrides = None,
    *,
    config: Path | None = None,
    hands: int | None = None,
    reference: Path | None = None,
) -> Result:
    """Divides every text of a corpus, or a single file, among its hands. It needs no labels or solo texts.

    `hands` is their number, if you know it. The other arguments are as for `run`.
    """
    if hands is not None and hands not in range(1, MOST_HANDS + 1):
        raise InputError(f"--hands takes a number from 1 to {MOST_HANDS}, not {hands!r}")
    options = {"paragraphs.hands": hands, "models.reference": reference}
    request = Request.of(corpus, out, spark, None, (), settings, config, options)

    def work(job: Job, inputs: Inputs) -> Result:
        texts = ingest(job, inputs)
        find_hands(job, texts)
        write_corpus(job, texts, name_works=False)
        return commit_job(job, texts, (*CORPUS_TABLES, *HANDS_TABLES), int(texts.counted.sum()))

    return with_report(perform("hands", request, work))
