"""What a reader sees when several commands share an OUT."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.errors import Damaged
from stylo_spark.progress import log
from stylo_spark.store import files
from stylo_spark.store.checksums import reading
from stylo_spark.store.manifest import (
    DELTA_SINCE,
    FORMAT_VERSION,
    TRIMMED,
    Folder,
    LostRecord,
    Manifest,
    read_record,
    table_path,
)
from stylo_spark.store.ownership import KEPT, MERGED
from stylo_spark.store.parquet import TableWriter, count_rows, read_parts, verify_part
from stylo_spark.store.tables import SCHEMAS

# Where several commands give a table, or a row with the same key, the earliest of these wins.
PRECEDENCE = ("run", "evaluate", "coauthors", "hands")
EVALUATIONS = ("evaluate", "evaluate-paragraphs")
FIGURES = ("metrics", "false_matches")
MERGE_KEYS = {
    "documents": ["doc_id"],
    "metrics": ["task", "method", "author", "metric"],
    "rejects": ["source"],
    "notices": ["kind", "subject", "detail"],
    "texts": ["doc_id"],
    **{name: ["method", "doc_id"] for name in ("paragraphs", "paragraph_probabilities", "shares", "windows")},
}
DIVIDING = ("coauthors", "hands")

Tables = Mapping[str, Folder]
Offers = Mapping[str, Tables]  # by command
Value = TypeVar("Value")


def write_single(out: str, batch: str, name: str, rows: pa.Table) -> Folder:
    """Writes a table as one file, and describes its folder."""
    size = TableWriter(out, batch).write(name, 0, rows)
    return Folder(
        path=table_path(name, batch),
        parts=["part-00000.parquet"],
        rows=[len(rows)],
        sizes=[size],
        format_version=FORMAT_VERSION,
    )


def _within_table(out: str, name: str, folder: Folder) -> Folder:
    """A Delta log names only files below it, so those of an earlier format are copied there, once.

    The copies bear their run's id, and are pruned with it.
    """
    if folder.format_version >= DELTA_SINCE:
        return folder
    moved = folder.model_copy(update={"path": table_path(name, folder.path.split("/")[1])})

    def copy(source: str, target: str) -> int:
        with suppress(Damaged):
            return len(_verified(target))
        files.write(target, data := _verified(source))
        return len(data)

    moved.sizes = list(map(copy, folder.urls(out), moved.urls(out)))
    moved.rows = folder.rows or count_rows(moved.urls(out))
    return moved


def _verified(url: str) -> bytes:
    with reading(url):
        verify_part(url, data := files.read(url))
    return data


def runs_so_far(out: str, manifest: Manifest) -> pa.Table:
    """The table `runs`, from the latest commit that has it whole."""
    for run_id in reversed([run_id for run_id in manifest.history if TRIMMED not in run_id]):
        try:
            return read_parts("runs", read_record(out, run_id).view["runs"].urls(out))
        except (Damaged, LostRecord) as error:
            log.warning(f"{error}, so the table `runs` loses that commit's row")
    return SCHEMAS["runs"].empty_table()


def write_view(out: str, run_id: str, given: Offers, runs: pa.Table, blanks: Tables) -> dict[str, Folder]:
    """One folder for every table, from those that each command gives. `blanks` can stand for empty ones."""
    given = _without_outdated(out, given, runs)
    commands = sorted(given, key=lambda name: ((*PRECEDENCE, name).index(name), name))
    view, superseded = {}, _superseded(out, given, runs)
    for name in SCHEMAS:
        # Measuring is evaluate's job, and it may have been asked for other settings than run's.
        order = sorted(commands, key=lambda command: name != "metrics" or command != "evaluate")
        offers = [
            _without(out, run_id, name, given[command][name], superseded.get(command))
            for command in order
            if name in given[command]
        ]
        if name == "runs":
            view[name] = write_single(out, run_id, name, runs)
        elif (len(offers) == 1 or name not in MERGE_KEYS) and (
            chosen := _whole(partial(_within_table, out, name), offers[:1])
        ):
            view[name] = chosen[0]
        elif not offers and name in blanks:
            view[name] = blanks[name]
        else:
            urls = [offer.urls(out) for offer in offers if name in MERGE_KEYS]
            tables = _whole(partial(read_parts, name), urls)
            view[name] = write_single(out, run_id + MERGED, name, _merge(name, tables))
    return view


def _superseded(out: str, given: Offers, runs: pa.Table) -> dict[str, pa.ChunkedArray]:
    """One id may have stood for two texts. The earlier command's offsets would point into the wrong one."""
    if not given.keys() >= set(DIVIDING):
        return {}
    earlier, later = sorted(DIVIDING, key=lambda command: _last(runs).get(command, -1))
    urls = [given[command]["texts"].urls(out) for command in (earlier, later)]
    if len(texts := _whole(partial(read_parts, "texts"), urls)) < 2:
        return {}
    now = texts[1]["text"].take(pc.index_in(texts[0]["doc_id"], texts[1]["doc_id"].combine_chunks()))
    ids = texts[0]["doc_id"].filter(pc.not_equal(texts[0]["text"], now))
    if len(ids):
        log.warning(f"{ids[0]} is now another text, so what `{earlier}` said of it is no longer shown")
    return {earlier: ids} if len(ids) else {}


def _without(out: str, run_id: str, name: str, folder: Folder, ids: pa.ChunkedArray | None) -> Folder:
    if ids is None or not (name == "metrics" or "doc_id" in SCHEMAS[name].names):
        return folder
    for rows in _whole(partial(read_parts, name), [folder.urls(out)]):
        # A text's figures have the task "COMMAND: ID".
        named = (
            pc.replace_substring_regex(rows["task"], "^[^:]*: ", "") if name == "metrics" else rows["doc_id"]
        )
        kept = rows.filter(pc.invert(pc.is_in(named, ids.combine_chunks())))
        return write_single(out, run_id + KEPT, name, kept)
    return folder


def _last(runs: pa.Table) -> dict[str, int]:
    """The place of each command's latest commit."""
    return {command: place for place, command in enumerate(runs["command"].to_pylist())}


def _whole(read: Callable[[Any], Value], offers: Sequence[Any]) -> list[Value]:
    """Damage to one command's result must not stop the commits of the others."""
    found = []
    for offer in offers:
        try:
            found.append(read(offer))
        except Damaged as error:
            log.warning(f"{error}, so that table's rows are not shown; run its command again")
    return found


def _without_outdated(out: str, given: Offers, runs: pa.Table) -> Offers:
    """After a later `run`, only an evaluation's figures remain, and only for the same labelled texts."""
    last, offers = _last(runs), dict(given)
    for command in EVALUATIONS:
        if not {"run", command} <= given.keys() or last.get(command, -1) > last.get("run", -1):
            continue
        offers[command] = figures_if_current(out, command, given[command], given["run"])
    return offers


def figures_if_current(out: str, command: str, evaluation: Tables, run: Tables) -> Tables:
    """Keeps an evaluation's figures, unless the labelled texts have changed since."""
    if evaluation and not _same_labelled_texts(out, evaluation, run):
        log.info(f"The labelled texts have changed since `{command}`, so its figures are no longer shown")
        return {}
    return {name: evaluation[name] for name in FIGURES if name in evaluation}


def _same_labelled_texts(out: str, one: Tables, other: Tables) -> bool:
    try:
        then, now = _labelled(out, one), _labelled(out, other)
    except Damaged:
        return False
    if then.drop_columns("work") != now.drop_columns("work"):
        return False
    # `evaluate --paragraphs` leaves a work without a label unnamed, and that matches any name.
    return not pc.any(pc.not_equal(then["work"], now["work"])).as_py()


def _labelled(out: str, tables: Tables) -> pa.Table:
    urls = tables["documents"].urls(out) if "documents" in tables else []
    documents = read_parts("documents", urls, ["doc_id", "author", "sha256", "work", "pool"])
    return documents.filter(documents["author"].is_valid()).sort_by("doc_id")


def _merge(name: str, tables: Sequence[pa.Table]) -> pa.Table:
    def keys(table: pa.Table) -> pa.ChunkedArray:
        """Not an Arrow join, in which the NULL author of two overall metrics would not match."""
        columns = (table[column].fill_null("") for column in MERGE_KEYS[name])
        return pc.binary_join_element_wise(*columns, "\0")

    merged = SCHEMAS[name].empty_table()
    for table in tables:
        merged = pa.concat_tables([merged, table.filter(pc.invert(pc.is_in(keys(table), keys(merged))))])
    return merged
