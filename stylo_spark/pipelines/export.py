"""Writes a run's frequencies, distances, trees or network as a file for other programs, with no engine."""

import mmap
import os
import tempfile
from collections.abc import Iterable

from stylo_spark.errors import InputError, StyloError, did_you_mean
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.progress import log
from stylo_spark.saved import exports
from stylo_spark.saved.stored import StoredRun
from stylo_spark.store import files
from stylo_spark.store.manifest import MANIFEST
from stylo_spark.store.spreadsheets import csv_lines

KINDS = ("frequencies", "zscores", "distances", "tree", "consensus", "network")


def export(
    out: str | os.PathLike,
    what: str,
    to: str | os.PathLike,
    method: str | None = None,
    *,
    verbatim: bool = False,
) -> str:
    """Writes `what`, from the latest `run` or else `evaluate` in `out`. Returns the file's location.

    what: frequencies, zscores, distances, tree, consensus or network. docs/export.md describes them.
    verbatim: in CSV, put no ' before names that a spreadsheet would run as formulas.
    """
    if what not in KINDS:
        raise InputError(f"cannot export {what!r}{did_you_mean(what, KINDS)} There are {', '.join(KINDS)}")
    run = StoredRun(os.fspath(out))
    url, chosen = _place(run, os.fspath(to)), None if method is None else run.method(method)
    lines: Iterable[str]
    if what in ("frequencies", "zscores"):
        lines = csv_lines(exports.word_table(run, chosen, standardised=what == "zscores"), verbatim)
    elif what == "consensus":
        if chosen:
            raise InputError("the consensus tree spans several methods, so it takes no --method")
        lines = [exports.consensus_tree(run.result.out)]
    elif what == "tree":
        lines = [exports.tree(run, _measure(run, chosen))]
    else:
        rows = exports.distances if what == "distances" else exports.network
        lines = csv_lines(rows(run, _measure(run, chosen)), verbatim)
    _write(url, lines)
    return url


def _measure(run: StoredRun, chosen: Method | None) -> Method:
    """By default, the most trusted method that has never seen a label."""
    method = chosen or run.method(min(run.methods, key=lambda name: METHODS[name].folded))
    log.info(f"Distances by {method.name}")
    if method.folded:
        log.warning(
            f"{method.name} was fitted to these texts, and draws together those with one label: "
            "do not take a tree or network of its distances as proof of the labels"
        )
    return method


def _place(run: StoredRun, to: str) -> str:
    """An earlier export may be replaced, but not the result itself or what it was made from."""
    url, out = _resolved(to), _resolved(run.result.out)
    # /dev/stdout may lead to a log, which replacing would wipe.
    stream = files.absolute(to).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    if stream or to.endswith("/") or (os.path.exists(url) and not os.path.isfile(url)):
        raise InputError(f"{to} is not an ordinary file: give --to a file's name")
    stored = tuple(f"{out}/{folder}/" for folder in ("runs", "tables", "cache"))
    if url in (out, files.join(out, MANIFEST)) or url.startswith(stored):
        raise InputError(f"{to} is part of the stored result: give --to another name")
    if files.stat(url):
        (job,) = run.result.table("runs", ["corpus", "labels"]).to_pylist()[-1:]
        inputs = {*job.values(), *run.result.table("documents", ["source"])["source"].to_pylist()}
        if inputs & {url, files.absolute(to)}:
            raise InputError(f"{to} is one of the run's inputs: give --to another name")
    return url


def _resolved(path: str) -> str:
    return files.absolute(path) if files.is_s3(path) else os.path.realpath(files.absolute(path))


def _write(url: str, lines: Iterable[str]) -> None:
    """By way of a temporary file: a table may not fit in memory, and must appear whole or not at all."""
    try:
        with tempfile.TemporaryFile() as file:
            file.writelines(line.encode() for line in lines)
            file.flush()
            files.write(url, memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    except OSError as error:
        kind = InputError if isinstance(error, PermissionError | FileNotFoundError) else StyloError
        raise kind(f"cannot export to {files.printable(url)}: {error}") from None
