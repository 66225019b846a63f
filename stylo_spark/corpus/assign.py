"""Final ids, authors, works and pools for a table of documents, column by column in Arrow."""

import json
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylo_spark.corpus.authors import WHOLE_NUMBER, author_key, spellings
from stylo_spark.corpus.kinds import ROWS_PATTERN
from stylo_spark.corpus.labels import Labels
from stylo_spark.corpus.matching import AMBIGUOUS, NO_MATCH, Indices, match_paths
from stylo_spark.corpus.records import REJECTS
from stylo_spark.errors import InputError
from stylo_spark.store.tables import DATAFRAME, SCHEMAS

_NAMES = pa.list_(pa.string())
_ORDER = ("doc_id", "source", "sha256", "author", "work", "pool", "kept", "metadata")


@dataclass(frozen=True)
class Labelled:
    documents: pa.Table
    rejects: pa.Table
    notices: pa.Table
    origin: str  # Completes "labels from ...".


def assign_labels(documents: pa.Table, labels: Labels | None, by_sender: bool = False) -> Labelled:
    """Gives each document its author, work, pool and metadata.

    `documents` has `questioned` and the fields of `Text` that are sorted on; other columns pass through.
    """
    for name in _ORDER:
        column = documents[name] if name in documents.column_names else pa.nulls(len(documents))
        documents = _put(documents, name, column.cast(pa.string()))
    documents, rejects, notices = _drop_repeated_ids(documents, report_conflicts=labels is None)
    own = _merged(_column(documents, "metadata"), _column(documents, "kept"))
    documents = documents.drop_columns("kept")
    if labels is not None and len(documents):
        final, more = _from_labels(documents, labels)
        final["metadata"] = _merged(own, final["metadata"])
        notices, origin = notices + more, labels.url
    else:
        final = {name: _column(documents, name) for name in ("author", "work", "pool")}
        final |= {"authors": pa.nulls(len(documents), _NAMES), "metadata": own}
        origin = _layout(documents, by_sender)
    questioned = _column(documents, "questioned").cast(pa.bool_())
    final["author"], final["authors"] = _respell(
        pc.if_else(questioned, None, final["author"]), final["authors"]
    )
    final["work"], final["pool"] = _respell_works(final["work"]), _one_spelling(_whole_numbers(final["pool"]))
    for name, column in final.items():
        documents = _put(documents, name, column)
    return Labelled(
        documents, rejects, pa.concat_tables([SCHEMAS["notices"].empty_table(), *notices]), origin
    )


def _drop_repeated_ids(
    documents: pa.Table, report_conflicts: bool
) -> tuple[pa.Table, pa.Table, list[pa.Table]]:
    """Of rows with one id, the first by source and content stays, whatever order they came in."""
    documents = documents.sort_by([(name, "ascending") for name in _ORDER])
    ids = _column(documents, "doc_id")
    repeated = np.zeros(len(ids), bool)
    repeated[1:] = _flags(pc.equal(ids[1:], ids[:-1]))
    if not repeated.any():
        return documents, REJECTS.empty_table(), []

    kept = documents.filter(~repeated)
    owner = (np.cumsum(~repeated) - 1)[repeated]
    dropped, first = documents.filter(repeated), kept.take(owner)
    same = pc.equal(dropped["sha256"], first["sha256"])
    what = pc.if_else(same, "the same text", "a different text")
    detail = _join(
        "the id ",
        dropped["doc_id"],
        " is taken by ",
        what,
        " in ",
        first["source"],
        "; give each its own id or name",
    )
    rejects = pa.table(
        [dropped["source"], pa.repeat("repeated-id", len(dropped)), detail, dropped["source"]], schema=REJECTS
    )

    rival = _flags(pc.and_(same, pc.not_equal(_keys(dropped["author"]), _keys(first["author"]))))
    if not report_conflicts or not rival.any():
        return kept, rejects, []
    said = _join(
        "given to both ", first["author"], " and ", dropped["author"], "; it is left without an author"
    )
    disputed = np.isin(np.arange(len(kept)), owner[rival])
    kept = _put(kept, "author", pc.if_else(disputed, None, _column(kept, "author")))
    return (
        kept,
        rejects,
        [_notices("conflicting-labels", dropped["doc_id"].filter(rival), said.filter(rival))],
    )


def _from_labels(documents: pa.Table, labels: Labels) -> tuple[dict[str, pa.Array], list[pa.Table]]:
    ids, questioned = _column(documents, "doc_id"), _flags(documents["questioned"])
    rows, paths = _with_sole_authors(labels.rows), _column(labels.rows, "path")
    rows = _put(rows, "pool", _whole_numbers(rows["pool"]))
    # A questioned file inside the corpus is listed under the path that it has there.
    target = match_paths(paths, ids, pc.if_else(questioned, _column(documents, "source"), None))
    if not (target >= 0).any():
        raise InputError(
            f"labels {labels.url}: no path matches one text; the labels have {paths[0].as_py()!r}, "
            f"the corpus has {ids[int(questioned.argmin())].as_py()!r} (paths are relative to CORPUS)"
        )
    matched = np.flatnonzero(target >= 0)
    labelled, first = np.unique(target[matched], return_index=True)
    row_of = np.full(len(ids), -1)
    row_of[labelled] = matched[first]
    chosen = rows.take(pa.array(row_of, mask=row_of < 0))
    final = {name: _column(chosen, name) for name in ("author", "work", "pool", "authors", "metadata")}
    final |= {name: pc.coalesce(final[name], _column(documents, name)) for name in ("work", "pool")}
    conflicts = _settle_conflicts(final, rows, target, ids)

    line = _join("line ", rows["line"].cast(pa.string()), ": ")
    # Several names are a questioned text's candidates. One name would be its answer.
    ignored = questioned & _flags(final["author"].is_valid())
    final["authors"] = pc.if_else(ignored, pa.scalar(None, _NAMES), final["authors"])
    notices = [
        _notices(kind, paths.filter(target == code), _join(line.filter(target == code), detail))
        for kind, code, detail in (
            (
                "unmatched-label",
                NO_MATCH,
                "no text has this path; correct it, or look for the file in rejects",
            ),
            (
                "ambiguous-label",
                AMBIGUOUS,
                "it fits several texts, or a text that another label fits; give the whole path",
            ),
        )
    ]
    unlabelled = ids.filter((row_of < 0) & ~questioned)
    return final, [
        *notices,
        conflicts,
        _notices("unlabelled-text", unlabelled, "not in the labels, so it has no author and is attributed"),
        _notices(
            "ignored-label", ids.filter(ignored), "it is questioned, so the author in the labels is not used"
        ),
    ]


def _merged(own: pa.Array, given: pa.Array) -> pa.Array:
    """Two columns of JSON objects as one, in which `given` wins."""
    both = pc.and_(own.is_valid(), given.is_valid())
    pairs = zip(own.filter(both).to_pylist(), given.filter(both).to_pylist(), strict=True)
    merged = [json.dumps(json.loads(a) | json.loads(b), ensure_ascii=False) for a, b in pairs]
    return pc.replace_with_mask(pc.coalesce(given, own), both, pa.array(merged, pa.string()))


def _with_sole_authors(rows: pa.Table) -> pa.Table:
    """One name under `authors` is the author; several leave none. `rival` is an author not among them."""
    author, authors = _column(rows, "author"), _column(rows, "authors")
    parents, names = np.asarray(pc.list_parent_indices(authors)), pc.list_flatten(authors)
    keys = _keys(names)
    first = np.searchsorted(parents, parents)
    several, among, listed = (np.zeros(len(rows), bool) for _ in range(3))
    listed[parents] = True
    several[parents[_flags(pc.not_equal(keys, keys.take(first)))]] = True
    among[parents[_flags(pc.equal(keys, _keys(author).take(parents)))]] = True
    sole = names.take(pa.array(np.searchsorted(parents, np.arange(len(rows))), mask=~listed))
    rival = pc.if_else(listed & ~among, author, None)
    return _put(_put(rows, "author", pc.if_else(several, None, pc.coalesce(sole, author))), "rival", rival)


def _settle_conflicts(final: dict[str, pa.Array], rows: pa.Table, target: Indices, ids: pa.Array) -> pa.Table:
    """Clears, in `final`, whatever the lines for one text disagree on."""
    repeated = np.bincount(target[target >= 0], minlength=len(ids))[np.maximum(target, 0)] > 1
    suspects = np.flatnonzero((target >= 0) & (repeated | _flags(rows["rival"].is_valid())))
    suspects = suspects[np.argsort(target[suspects], kind="stable")]
    cleared = {name: np.zeros(len(ids), bool) for name in ("author", "work", "pool")}
    subjects, details = [], []
    records = zip(target[suspects], rows.take(suspects).to_pylist(), strict=True)
    for document, group in groupby(records, lambda record: record[0]):
        lines = [row for _, row in group]
        claims = {
            "author": [(row["line"], row["authors"] or [row["author"] or ""]) for row in lines]
            + [(row["line"], [row["rival"]]) for row in lines if row["rival"]],
            **{name: [(row["line"], [row[name] or ""]) for row in lines] for name in ("work", "pool")},
        }
        for name, said in claims.items():
            if len({frozenset(map(author_key, values)) for _, values in said}) > 1:
                cleared[name][document] = True
                subjects.append(ids[document].as_py())
                quoted = ", ".join(f"line {line} says {'; '.join(values)!r}" for line, values in said[:10])
                details.append(f"{quoted}; its {name} is left blank until they agree")
    for name, flags in (*cleared.items(), ("authors", cleared["author"])):
        final[name] = pc.if_else(flags, pa.scalar(None, final[name].type), final[name])
    return _notices("conflicting-labels", pa.array(subjects, pa.string()), pa.array(details, pa.string()))


def _respell(author: pa.Array, authors: pa.Array) -> tuple[pa.Array, pa.Array]:
    names = _one_spelling(pa.concat_arrays([author, pc.list_flatten(authors)]))
    offsets = np.append(0, np.cumsum(pc.list_value_length(authors).fill_null(0))).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, names[len(author) :], mask=authors.is_null())
    return names[: len(author)], lists


def _one_spelling(names: pa.Array) -> pa.Array:
    typed, uses = pc.value_counts(names.drop_null()).flatten()
    shown = spellings(dict(zip(typed.to_pylist(), uses.to_pylist(), strict=True)))
    return pa.array(shown.values(), pa.string()).take(pc.index_in(names, typed))


def _whole_numbers(pool: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pool, *WHOLE_NUMBER)


def _respell_works(work: pa.Array) -> pa.Array:
    """A work that is typed in two ways would be only half held out."""
    typed = pc.unique(work.drop_null()).sort()
    tidy = pc.utf8_trim_whitespace(pc.replace_substring_regex(typed, r"[\s\pZ]+", " "))
    keys = pc.utf8_lower(pc.utf8_normalize(tidy, "NFKD"))
    shown = pc.if_else(pc.equal(tidy, ""), None, tidy).take(pc.index_in(keys, keys))
    return shown.take(pc.index_in(work, typed))


def _layout(documents: pa.Table, sender_as_author: bool) -> str:
    metadata = _column(documents, "metadata")
    by_speaker = _flags(pc.starts_with(metadata, '{"speaker"'))
    by_sender = _flags(metadata.is_valid()) & sender_as_author & ~by_speaker
    has_author = _flags(documents["author"].is_valid())
    if not has_author.any():
        return "nowhere (no folder, file name or column gives an author)"
    known = documents.select(["doc_id", "source"]).filter(has_author & ~by_sender & ~by_speaker)
    is_rows = pc.match_substring_regex(known["source"], f"{ROWS_PATTERN}|^{DATAFRAME}$", ignore_case=True)
    nested = pc.match_substring(known["doc_id"], "/")
    origins = {
        "folder names": pc.and_not(nested, is_rows),
        "file names": pc.invert(pc.or_(nested, is_rows)),
        "the author column": is_rows,
        "senders": pa.array(has_author & by_sender),
        "speakers": pa.array(has_author & by_speaker),
    }
    return " and ".join(origin for origin, used in origins.items() if pc.any(used).as_py())


def _keys(names: pa.Array) -> pa.Array:
    distinct = pc.unique(names).drop_null()
    return pa.array(map(author_key, distinct.to_pylist()), pa.string()).take(pc.index_in(names, distinct))


def _notices(kind: str, subjects: pa.Array, detail: pa.Array | str) -> pa.Table:
    details = pa.repeat(detail, len(subjects)) if isinstance(detail, str) else detail
    return pa.table([pa.repeat(kind, len(subjects)), subjects, details], schema=SCHEMAS["notices"])


def _join(*pieces: Any) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _flags(column: pa.Array) -> np.ndarray:
    return np.array(column.fill_null(False), dtype=bool)


def _column(table: pa.Table, name: str) -> pa.Array:
    return table[name].combine_chunks()


def _put(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, column)
    return table.append_column(name, column)
