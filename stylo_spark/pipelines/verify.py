"""Did the author of the known texts write this one? It stores nothing."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from multiprocessing import current_process

from stylo_spark.configuration import changed_settings, read_settings
from stylo_spark.corpus.cases import Case, listed_cases, named_cases, other_writers
from stylo_spark.engines.choice import start_engine
from stylo_spark.engines.engine import Broadcast
from stylo_spark.errors import InputError
from stylo_spark.progress import stage
from stylo_spark.report import chosen_place
from stylo_spark.report.case.of_verify import exhibit_of
from stylo_spark.report.case.page import write_case
from stylo_spark.saved.verifier import Path, Verification, Verifier
from stylo_spark.stages.tasks import batches_of

CASE_COST = 100_000  # Any case takes as long as so many more characters would.
TASK_COST, WORTH_WORKERS, WAVE_COST = (cases * CASE_COST for cases in (50, 200, 2000))


def verify(
    questioned: Path | Iterable[Path] = (),
    known: Path | Iterable[Path] = (),
    *,
    cases: Path | None = None,
    reference: Path | None = None,
    others: Path | Iterable[Path] = (),
    report: Path | None = None,
    settings: Mapping[str, object] | None = None,
) -> list[Verification]:
    """Judges each `questioned` file against the `known` files and folders, or else each of `cases`.

    reference: the OUT of a run on comparable writers. Without it, the built-in English one is used.
    others: files and folders of texts of the same kind by other people. They need no labels.
    report: where to write the case as one HTML page. There must be one case.
    settings: those of the section `input`, by key, such as {"input.encodings": "cp1250"}.
    """
    asked, theirs, strangers = (
        [os.fspath(path) for path in ([each] if isinstance(each, Path) else each or ())]
        for each in (questioned, known, others)
    )
    if not (asked and theirs) if cases is None else asked or theirs:
        raise InputError("give FILE with --known, or else --cases")
    read = read_settings(None, settings or {})
    writers = other_writers(strangers, asked + theirs, read.input) if strangers else None
    verifier = Verifier(reference, writers)
    found: Iterable[Case] = (
        named_cases(asked, theirs, read.input)
        if cases is None
        else listed_cases(os.fspath(cases), read.input)
    )
    if report is None:
        results = _verified(verifier, iter(found))
    else:
        chosen_place(os.fspath(report))
        if cases is not None or len(found := list(islice(found, 2))) > 1:
            raise InputError("--report writes the page of one case: give one questioned text with --known")
        given = {
            "--known": theirs,
            "--others": strangers,
            "--reference": [os.fspath(reference)] if reference else [],
        }
        given |= {"--set": changed_settings(read.model_dump(mode="json")), "--report": ["case.html"]}
        options = (word for option, values in given.items() for value in values for word in (option, value))
        command, results = shlex.join(["stylo-spark", "verify", *asked, *options]), []
        for case in found:
            results.append((examined := verifier.examine(case)).verification)
            write_case(exhibit_of(case, examined, writers or (), command), os.fspath(report))
    if not results:
        raise InputError(f"{cases or ' '.join(asked)} has no cases")
    return results


def _verified(verifier: Verifier, cases: Iterator[Case]) -> list[Verification]:
    """Shares the cases among this machine's cores, if they are enough to pay for starting the workers."""
    waves, results = iter(partial(_wave, cases), []), list[Verification]()
    # A daemon, such as a worker of the caller's own pool, may start no process.
    if sum(map(_cost, first := next(waves, []))) < WORTH_WORKERS or current_process().daemon:
        with stage("verify", None) as advance:
            for case in chain(first, cases):
                results.append(verifier.examine(case).verification)
                advance(1)
        return results
    with start_engine(None, "") as engine:
        task = partial(_verify, engine.broadcast(verifier))
        for wave in chain([first], waves):
            tasks = batches_of(wave, list(map(_cost, wave)), TASK_COST, engine.partitions)
            results += chain.from_iterable(engine.map("verify", task, tasks))
    return results


def _wave(cases: Iterator[Case]) -> list[Case]:
    """Reads as many cases as may be held at once."""
    wave, cost = [], 0
    while cost < WAVE_COST and (case := next(cases, None)):
        wave.append(case._replace(read=()))
        cost += _cost(case)
    return wave


def _cost(case: Case) -> int:
    return CASE_COST + len(case.questioned) + sum(map(len, case.known))


def _verify(verifier: Broadcast[Verifier], cases: list[Case]) -> list[Verification]:
    return [verifier.value.examine(case).verification for case in cases]
