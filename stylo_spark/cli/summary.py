"""The closing summary of a run, for a person to read."""

import shlex
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from stylo_spark.cli.output import print_rows
from stylo_spark.errors import StyloError
from stylo_spark.progress import log, plural
from stylo_spark.report.answers import vouched
from stylo_spark.report.checks import SUSPECTS, SUSPECTS_ORDER, UNFIT_LABELS, against_chance
from stylo_spark.report.kinds import KINDS
from stylo_spark.report.links import pairs
from stylo_spark.store import files
from stylo_spark.store.results import Result
from stylo_spark.store.sql import connect, plain_errors

MOST_ROWS = 25
# Never "100%": the calibration does not claim certainty, and neither should rounding.
MACROS = """
CREATE MACRO percent(share) AS coalesce(format('{:.1f}%', 100 * share), '');
CREATE MACRO chance(p) AS CASE WHEN p > 0.99 THEN 'over 99%' WHEN p < 0.01 THEN 'under 1%'
    ELSE coalesce(format('{:.0f}%', floor(100 * p)), 'unknown') END;
"""

_VERDICT = """coalesce(author, '(not named)') AS verdict, coalesce(best_author, '') AS "best fit",
    chance(probability) AS probability, chance(closed_probability) AS "if a candidate",
    coalesce(split_part(reason, ':', 1), '') AS "why not"
"""
VERDICTS = f"""
SELECT doc_id AS text, {_VERDICT} FROM {vouched("verdicts")} WHERE known_author IS NULL
ORDER BY author IS NULL, doc_id
"""
WORKS = f"""
SELECT work, texts, {_VERDICT} FROM {vouched("work_verdicts")} WHERE texts > 1 ORDER BY author IS NULL, work
"""
REASONS = """
SELECT split_part(reason, ':', 1) AS "why not", count(*) AS texts, split_part(reason, ': ', 2) AS meaning
FROM verdicts WHERE known_author IS NULL AND reason IS NOT NULL GROUP BY ALL ORDER BY texts DESC, 1
"""
OTHER_KINDS = f"""
SELECT coalesce(language, '') AS language, texts, coalesce(near, '') AS "most like the texts of",
    coalesce(lacking, '') AS "candidates with none (up to ten)"
FROM ({KINDS}) ORDER BY texts DESC, 1, 4
"""
NEAREST = """
SELECT doc_id AS text, method, c.author AS "nearest author"
FROM candidates c JOIN documents d USING (doc_id) WHERE d.author IS NULL AND rank = 1 ORDER BY ALL
"""
ACCURACY = """
SELECT method, percent(value) AS "right author", n AS texts FROM metrics
WHERE task = 'attribution' AND author IS NULL ORDER BY value DESC, method
"""
HELD_OUT_VERDICTS = """
SELECT replace(metric, '_', ' ') AS verdict, round(value * n)::BIGINT AS texts,
    percent(if(metric = 'declined', NULL, value)
        / nullif(sum(value) FILTER (metric <> 'declined') OVER (), 0)) AS "of those named",
    percent(value) AS "of all"
FROM metrics
WHERE task = 'verdicts' AND author IS NULL AND metric IN ('named_rightly', 'named_wrongly', 'declined')
ORDER BY metric = 'declined', metric
"""
SUSPECT_LABELS = f"""
SELECT doc_id AS text, known_author AS labelled, coalesce(author, '') AS "reads like",
    if(author IS NULL, '', chance(probability)) AS chance,
    percent(false_alarm) AS "true texts that fit as badly"
FROM ({SUSPECTS}) ORDER BY {SUSPECTS_ORDER}
"""
LINKS = """
SELECT one AS author, other AS "other author", chance(probability) AS chance, finding
FROM ({}) ORDER BY probability DESC, 1, 2
"""
GROUPS = """
SELECT cluster AS "group", size AS texts, printf('%.2f', support) AS support,
       array_to_string(min(doc_id, 3), ', ') || if(size > 3, ', …', '') AS members
FROM clusters WHERE size > 1 GROUP BY cluster, size, support ORDER BY size DESC, cluster
"""
NOTICES = "FROM notices WHERE kind <> 'not-attributed' ORDER BY kind = 'unlabelled-text', kind, subject"
COPIES = """
SELECT doc_id AS text, duplicate_of AS "copy of" FROM documents WHERE duplicate_of IS NOT NULL ORDER BY doc_id
"""


class Printer:
    """Prints the first rows of queries, and nothing for one that has none."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def show(self, title: str, sql: str, table: str = "", most: int = MOST_ROWS) -> bool:
        """Prints a query's first rows under a title, and tells whether there were any."""
        rows = self.connection.sql(sql).limit(most + 1).to_arrow_table()
        if len(rows):
            print_rows(rows.slice(0, most), title=title)
            print(f"(the first {most}; all are in the table `{table}`)\n" if len(rows) > most else "")
        return len(rows) > 0


@contextmanager
def printer(result: Result) -> Iterator[Printer]:
    """Opens a result's tables for printing."""
    with connect(result.out, result.run_id) as connection, plain_errors():
        # Where commands share an OUT, these hold the other commands' rows too.
        for name in ("metrics", "rejects", "notices"):
            connection.execute(f"DROP VIEW {name}")
            connection.register(name, result.table(name))
        connection.execute(MACROS)
        yield Printer(connection)


@contextmanager
def after_commit() -> Iterator[None]:
    """Turns a failure to read the result back into a warning, since the result is committed by now."""
    try:
        yield
    except StyloError as error:
        log.warning(f"The tables are committed, but there is no summary: {error}")


@after_commit()
def summarise(result: Result) -> None:
    """Prints a summary of the result of `run`."""
    with printer(result) as out:
        if not out.connection.sql(
            "FROM documents WHERE author IS NOT NULL LIMIT 1"
        ).fetchall() and _show_groups(out):
            print(
                "No text has a known author, so nobody is named. Label some of each group to name the rest.\n"
            )
            show_problems(out)
            return
        if not out.show("Questioned texts", VERDICTS, "verdicts"):
            out.show("Questioned texts (these methods give no verdicts)", NEAREST, "candidates")
        out.show("Questioned works, each with its texts judged together", WORKS, "work_verdicts")
        out.show("The reasons", REASONS)
        out.show("Texts of another kind", OTHER_KINDS, "verdicts", 10)
        out.show("Questioned texts that seem to share a hand", GROUPS, "clusters", 10)
        if not out.show("Labelled texts, each with its whole work held out", ACCURACY):
            print("No held-out accuracy: that needs two candidates, one of them with two works or more.\n")
        out.show("Their verdicts", HELD_OUT_VERDICTS)
        out.show("Labels that look wrong", SUSPECT_LABELS, "verdicts")
        if by_chance := against_chance(out.connection.sql(UNFIT_LABELS).fetchall()):
            print(f"{textwrap.fill(by_chance, 100)}\n")
        out.show("Authors who may be one person", LINKS.format(pairs(result.settings)), "links", 10)
        out.show(
            "Verdicts since the previous run",
            "SELECT change, count(*) AS texts FROM changes GROUP BY 1 ORDER BY 1",
        )
        show_problems(out)


def _show_groups(out: Printer) -> bool:
    ((texts, alone),) = out.connection.sql(
        "SELECT count(*), count(*) FILTER (size = 1) FROM clusters"
    ).fetchall()
    out.show("Texts that seem to share a hand", GROUPS, "clusters")
    if alone:
        print(f"In no group: {alone:,} of {plural(texts, 'text')}.\n")
    return texts > 0


def show_problems(out: Printer) -> None:
    """Prints the copies, the notices and the rejected inputs."""
    out.show("Copies, counted as one work", COPIES, "documents", 10)
    out.show("Notices", NOTICES, "notices", 10)
    ((rejects,),) = out.connection.sql("SELECT count(*) FROM rejects").fetchall()
    if not out.show(f"{plural(rejects, 'input')} rejected", "FROM rejects ORDER BY ALL", "rejects", 10):
        print("No input was rejected.\n")


def say_where(result: Result, example: str) -> None:
    """Prints where the tables and the report are, and an example of a query."""
    out = files.printable(result.out)
    print(f'Tables: {out}\n        stylo-spark query {shlex.quote(out)} "{example}"')
    if result.report:
        print(f"Report: {files.printable(result.report)}")
