"""Refuses a night that would replace a good result with one from a broken corpus."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.corpus.records import WITHIN
from stylo_spark.errors import Damaged, InputError
from stylo_spark.progress import log, plural
from stylo_spark.stages.ingest.corpus import Corpus
from stylo_spark.stages.job import Job

COLUMNS = ["doc_id", "author", "words", "shared_words", "sha256", "source"]


def refuse_losses(job: Job, corpus: Corpus) -> None:
    """Raises if much has gone since the last run. A lost author's texts would go to someone else."""
    if not (previous := job.run.previous):
        return
    losses = _halved("usable text", previous.texts, len(corpus.texts))
    try:
        before, rejected = previous.table("documents", COLUMNS), previous.table("rejects")
        losses = chain(_unreadable(before, rejected, corpus), losses, _authors_lost(before, corpus.texts))
    except Damaged as error:
        log.warning(f"{error}, so this run cannot tell whether an author or a text has been lost")
    if loss := next(losses, None):
        raise InputError(f"{loss}. The result in {job.run.out} is kept; if this is intended, add --force")


def _unreadable(before: pa.Table, rejected: pa.Table, corpus: Corpus) -> Iterator[str]:
    """Texts that have gone from a file, archive or folder that has more rejects of some kind than it had."""
    still_here = pc.is_in(before["doc_id"], corpus.texts["doc_id"].combine_chunks())
    gone = before["source"].filter(pc.invert(still_here)).to_pylist()
    now = corpus.rejects.to_pylist() if gone else []
    # The stored table lacks the column `file`, so its sources are looked up among tonight's.
    file_of = {reject[name]: reject["file"] for reject in now for name in ("file", "source")}
    excess = Counter((reject["file"], reject["reason"]) for reject in now)
    for old in rejected.to_pylist() if now else ():
        file = next(filter(None, map(file_of.get, _containers(old["source"], WITHIN))), None)
        excess[file, old["reason"]] -= 1
    worse = {reject["file"]: reject for reject in now[::-1] if excess[reject["file"], reject["reason"]] > 0}
    if lost := [worse[place] for source in gone for place in _containers(source, "/") if place in worse]:
        example = "{source} ({reason}: {detail})".format_map(lost[0])
        yield f"{plural(len(lost), 'text')} of the previous run can no longer be read, such as {example}"


def _containers(source: str, separator: str) -> Iterator[str]:
    while source:
        yield source
        source = source.rpartition(separator)[0]


def _halved(what: str, before: int, now: int) -> Iterator[str]:
    if 2 * now < before:
        yield f"the corpus has {plural(now, what)}, under half the previous run's {before:,}"


def _authors_lost(before: pa.Table, now: pa.Table) -> Iterator[str]:
    before, now = (table.filter(table["author"].is_valid()) for table in (before, now))
    yield from _halved("labelled text", len(before), len(now))
    # A text that now stands under another name has not gone: a label was corrected, or an author renamed.
    words = pc.add(before["words"], before["shared_words"])
    heir = now["author"].take(pc.index_in(before["sha256"], now["sha256"].combine_chunks()))
    moved = pc.if_else(pc.not_equal(heir, before["author"]).fill_null(False), words, 0)
    has, passed_on = _words_by(now["author"], now["words"]), _words_by(before["author"], moved)
    for author, had in sorted(_words_by(before["author"], words).items()):
        if 2 * (has.get(author, 0) + passed_on[author]) < had:
            yield f"most of the text by {author} has gone: {has.get(author, 0):,} words are left of {had:,}"


def _words_by(authors: pa.ChunkedArray, words: pa.ChunkedArray) -> dict[str, int]:
    sums = pa.table({"author": authors, "words": words}).group_by("author").aggregate([("words", "sum")])
    return dict(zip(sums["author"].to_pylist(), sums["words_sum"].to_pylist(), strict=True))
