"""The case of one text of a run."""

import shlex

import numpy as np
import pyarrow.compute as pc

from stylo_spark.configuration import changed_settings
from stylo_spark.corpus import named_authors
from stylo_spark.errors import InputError
from stylo_spark.methods.answers.verdicts import ANOTHER_KIND, REASONS, TOO_SHORT, candidates_among
from stylo_spark.methods.answers.verification import Weighing, against_reference
from stylo_spark.methods.features.tally import stack
from stylo_spark.progress import plural
from stylo_spark.report.case.page import Exhibit, digest_of
from stylo_spark.report.checks import against_chance
from stylo_spark.report.provenance import command_line
from stylo_spark.report.reader import Json
from stylo_spark.saved.newcomers import StoredCorpus
from stylo_spark.saved.stored import StoredRun
from stylo_spark.stages.fitted import MODEL_VERSION
from stylo_spark.store.arrays import array_groups

ONLY_WORK = "no other work: there is nothing else by this person to compare the text with"


def exhibit_of(out: str, doc_id: str, author: str | None, run_id: str | None) -> Exhibit:
    """Sets a text against `author`, or else its label, or else whoever is named for it."""
    run = StoredRun(out)
    if run_id not in (None, run.result.run_id):
        raise InputError(f"--text needs the models of the latest run, which is {run.result.run_id}")
    if (number := pc.index(run.catalog.ids, doc_id).as_py()) < 0:
        raise InputError(f"the run in {out} has no text {doc_id!r}: give a doc_id of its table `documents`")
    if not run.has_style or not len(run.catalog.authors):
        raise InputError(f"{out} has no verdicts: run it with labelled texts, and no --method")
    if "tokens" not in array_groups(run.catalog.shard_url(0)):
        raise InputError(f"{out} is from release 0.1.0, which kept no words in order: run the job again")
    (verdict,) = run.result.table("verdicts").filter(pc.field("doc_id") == doc_id).to_pylist()
    corpus, names = StoredCorpus(run), run.catalog.authors.to_pylist()
    catalog, text = corpus.catalog, np.array([number])
    person = (
        named_authors([author], names, "--author")[0]
        if author
        else verdict["known_author"] or verdict["author"]
    )
    known = catalog.labelled[:0]
    found, reason, model = Weighing(), verdict["reason"], catalog.fitted.style(int(catalog.fold[number]))
    if person:
        theirs = catalog.labelled[catalog.author[catalog.labelled] == names.index(person)]
        known = theirs[catalog.work[theirs] != catalog.work[number]]
        if catalog.words[number] < run.settings.verdicts.min_words:
            reason = REASONS[TOO_SHORT]
        elif not len(known):
            reason = ONLY_WORK
        elif model.is_tried:
            profiles = [model.grams.profile(catalog.streams(each)) for each in (text, known)]
            side, reason = np.append(0, np.ones_like(known)), REASONS[ANOTHER_KIND]
            found = against_reference(model, stack(profiles), side, side[:0])

    hashes = run.result.table("documents", ["sha256"])["sha256"]
    notices = run.result.table("notices").filter(pc.field("subject") == doc_id).to_pylist()
    is_picked = bool(person) and person == verdict["author"] and not verdict["known_author"]
    allowed = candidates_among(names, run.settings.verdicts.authors) & run.pools.authors_in(
        run.pools.pool[text]
    )
    page = ["stylo-spark", "report", "OUT", "--text", doc_id, *(("--author", author) if author else ())]
    writers = f"the {len(names) - 1:,} other authors" if person else f"the {len(names):,} authors"
    return Exhibit(
        text=doc_id,
        person=person,
        weighing=found,
        reason=reason,
        writers=f"{writers} of this archive{', and a reference collection' if run.state.borrowed else ''}",
        whole=corpus.whole.streams(text),
        own=catalog.streams(text),
        words=int(catalog.words[number]),
        shared_words=int(corpus.whole.words[number] - catalog.words[number]),
        known_words=int(catalog.words[known].sum()),
        known_texts=len(known),
        files=[(catalog.ids[each].as_py(), hashes[each].as_py()) for each in (number, *known)],
        sets=[(f"the archive's {plural(len(hashes), 'text')}", digest_of(hashes.to_pylist()))],
        commands=[_job(run), shlex.join([*page, "--to", "case.html"])],
        chance=verdict["probability"] if is_picked else None,
        remarks=_remarks(run, verdict, person, int(allowed.sum()) if is_picked else 0),
        notices=[row["detail"] for row in notices if row["kind"] == "words-left-out"],
    )


def _job(run: StoredRun) -> str:
    """The candidates are third parties, and the ratio does not depend on them."""
    (job,) = run.result.table("runs").filter(pc.field("run_id") == run.result.run_id).to_pylist()
    changed = (
        each for each in changed_settings(run.result.settings) if not each.startswith("verdicts.authors=")
    )
    return command_line(job, [word for each in changed for word in ("--set", each)])


def _remarks(run: StoredRun, verdict: Json, person: str | None, candidates: int) -> list[str]:
    """What a reader must know, since the text was singled out by a search of the whole archive.

    `candidates` is how many the person was picked from, or 0.
    """
    overall = run.result.table("metrics").filter(pc.field("author").is_null()).to_pylist()
    counts = {
        row["metric"]: (round(row["value"] * row["n"]), row["n"])
        for row in overall
        if row["task"] in ("verdicts", "labels")
    }
    (right, _), (wrong, _), (unfit, checked) = (
        counts.get(each, (0, 0)) for each in ("named_rightly", "named_wrongly", "unfit")
    )
    remarks, settings = [], run.settings.verdicts
    if candidates:
        prior = (
            "that one of them wrote the text"
            if settings.closed
            else f"a chance of {settings.strangers:.0%} that none of them wrote the text"
        )
        remarks.append(
            f"{person} was picked by a search among {candidates:,} candidates, one of whom may fit by luck. "
            f"The chance allows for that. It assumes {prior}, and that all were equally likely."
        )
    elif person and verdict["author"] not in (None, person):
        remarks.append("Another author of the archive fits the text better. This page does not say who.")
    if right + wrong and verdict["author"] and (candidates or verdict["author"] != person):
        remarks.append(
            f"In a test on the archive's labelled texts, an author was named for {right + wrong:,}. "
            f"Of those names, {f'{wrong:,}' if wrong else 'none'} {'were' if wrong > 1 else 'was'} wrong."
        )
    if verdict["label_suspect"] and checked:
        remarks.append(
            f"The text was singled out by a check of the archive. {against_chance([(unfit, checked)])}"
        )
    if settings.authors:
        remarks.append(
            f"The run was limited to {plural(len(settings.authors), 'candidate')}. Its command omits them."
        )
    if run.state.model_version != MODEL_VERSION:
        remarks.append(
            "An earlier release made this run. The ratio is this release's, and may differ from its tables'."
        )
    return remarks
