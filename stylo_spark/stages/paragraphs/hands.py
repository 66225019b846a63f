"""Finds the hands of every text, and writes what `hands` gives."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from stylo_spark.engines.engine import Broadcast
from stylo_spark.markers.views import chosen_views
from stylo_spark.methods.hands import HANDS
from stylo_spark.methods.hands.answer import VIEWS, HandFinder, obstacle
from stylo_spark.methods.reference import Reference
from stylo_spark.methods.verification.sides import Whitenings
from stylo_spark.stages.fit.references import Offer, require_views
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.ingest.reading import Found, read_again
from stylo_spark.stages.job import Job
from stylo_spark.stages.paragraphs.tables import PARAGRAPH_TABLES, TextRows
from stylo_spark.store.parquet import TableWriter
from stylo_spark.store.tables import SCHEMAS, table_of

HANDS_TABLES = ("hands", "texts", *PARAGRAPH_TABLES)
TASK_BYTES = 4 * 2**20


def find_hands(job: Job, corpus: Corpus, offer: Offer | None) -> None:
    views = [view for view in VIEWS if view in chosen_views(job.settings.markers.punctuation, 1)]
    if offer:
        require_views(offer, views)
    ids, hands = corpus.catalog.ids, job.settings.paragraphs.hands
    reasons = [obstacle(words, hands) for words in corpus.catalog.words.tolist()]
    declined = [(ids[number].as_py(), None, None, reason) for number, reason in enumerate(reasons) if reason]
    job.run.tables.write("hands", 0, table_of(declined, SCHEMAS["hands"]))
    numbers = np.flatnonzero([not reason for reason in reasons])
    wanted = corpus.wanted(numbers, number=pa.array(numbers), doc_id=ids.take(numbers))
    finder = partial(
        HandFinder, views=views, excluded=job.lexicon.excluded, hands=hands, seed=job.settings.seed
    )
    reference = job.engine.broadcast(offer.reference if offer else None)
    read_again(job, "find hands", wanted, partial(_find, finder, reference, job.run.tables), TASK_BYTES)


def _find(
    finder: Callable[[Whitenings | None], HandFinder],
    reference: Broadcast[Reference | None],
    tables: TableWriter,
    found: Found,
) -> None:
    find, rows, numbers = finder(Whitenings.of(reference.value)).find, TextRows(), []
    for _, text, copies in found:
        answer = find(text)
        names, spans = [f"Hand {n + 1}" for n in range(answer.hands)], answer.word_spans
        for copy in copies:
            numbers.append(copy["number"])
            doc_id = copy["doc_id"]
            rows.append("texts", 1, doc_id=doc_id, text=text)
            rows.append(
                "hands",
                1,
                doc_id=doc_id,
                hands=[answer.hands],
                probability=[answer.chance],
                reason=answer.caveat,
            )
            rows.add_attribution(HANDS, doc_id, names, answer.paragraphs, answer.words, answer.attribution)
            rows.add_windows(HANDS, doc_id, names, spans, np.ones(len(spans), int), answer.attribution)
    rows.write(tables, 1 + min(numbers))
