"""The case that `verify` has weighed."""

from collections.abc import Sequence

from stylo_spark.corpus.cases import Case, Other
from stylo_spark.corpus.records import Text
from stylo_spark.progress import plural
from stylo_spark.report.case.page import Exhibit, digest_of
from stylo_spark.saved.verifier import Examined


def exhibit_of(case: Case, examined: Examined, others: Sequence[Other], command: str) -> Exhibit:
    """Lays out a case that was read from files. `command` repeats it."""
    found, (first, *known) = examined.verification, case.read
    name = first.doc_id if isinstance(first, Text) else case.case
    hashes, alike = [sha for each in others for sha in each.hashes], len(found.others_like_known)
    warning = (
        f"Of the other writers, {alike} read{'s' * (alike == 1)} like the known author. If any such text is "
        "theirs, this answer is unreliable, and the comparison should be made again without it."
    )
    return Exhibit(
        text=name,
        person="the known author",
        weighing=examined.weighing,
        reason=found.reason,
        writers=examined.writers,
        whole=examined.versions[0],
        own=examined.versions[1],
        words=found.words,
        shared_words=found.shared_words,
        known_words=found.known_words,
        known_texts=found.known_texts,
        files=[
            (name, getattr(first, "sha256", "")),
            *((each.doc_id, each.sha256) for each in known if isinstance(each, Text)),
        ],
        sets=[(f"{plural(len(hashes), 'text')} together", digest_of(hashes))] if hashes else [],
        commands=[command],
        remarks=[warning] if alike else [],
        notices=[first.notice] if isinstance(first, Text) and first.notice else [],
    )
