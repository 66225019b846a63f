"""Did the author of the known texts write this one? It needs no engine, and stores nothing."""

import os
import shlex
from collections.abc import Iterable, Mapping
from itertools import islice

from stylo_spark.configuration import changed_settings, read_settings
from stylo_spark.corpus.cases import Case, listed_cases, named_cases, other_writers
from stylo_spark.errors import InputError
from stylo_spark.progress import stage
from stylo_spark.report import chosen_place
from stylo_spark.report.case.of_verify import exhibit_of
from stylo_spark.report.case.page import write_case
from stylo_spark.saved.verifier import Path, Verification, Verifier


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
    verifier, results = Verifier(reference, writers), []
    found: Iterable[Case] = (
        named_cases(asked, theirs, read.input)
        if cases is None
        else listed_cases(os.fspath(cases), read.input)
    )
    if report is not None:
        chosen_place(os.fspath(report))
        if cases is not None or len(found := list(islice(found, 2))) > 1:
            raise InputError("--report writes the page of one case: give one questioned text with --known")
    with stage("verify", None) as advance:
        for each in found:
            results.append((examined := verifier.examine(each)).verification)
            advance(1)
    if not results:
        raise InputError(f"{cases or ' '.join(asked)} has no cases")
    if report is not None:
        given = {
            "--known": theirs,
            "--others": strangers,
            "--reference": [os.fspath(reference)] if reference else [],
        }
        given |= {"--set": changed_settings(read.model_dump(mode="json")), "--report": ["case.html"]}
        options = (word for option, values in given.items() for value in values for word in (option, value))
        command = shlex.join(["stylo-spark", "verify", *asked, *options])
        write_case(exhibit_of(each, examined, writers or (), command), os.fspath(report))
    return results
