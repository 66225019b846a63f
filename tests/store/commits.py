"""Small runs without Spark. Each writes its label into every row, so that a mixture would show."""

import re

from stylo_spark.settings import Settings
from stylo_spark.store import files
from stylo_spark.store.runs import begin_run
from stylo_spark.store.sql import connect
from stylo_spark.store.tables import SCHEMAS


def begin(out, command="run"):
    return begin_run(out, command, corpus="/corpus", settings=Settings())


def rows(table, **columns):
    """The other columns are NULL."""
    count = len(next(iter(columns.values())))
    return {name: columns.get(name, [None] * count) for name in SCHEMAS[table].names}


def finish(run, label, keeps=()):
    for part in range(2):
        run.tables.write("markers", part, rows("markers", doc_id=[label], count=[part]))
    run.tables.write("documents", 0, rows("documents", doc_id=[label]))
    files.write(files.join(run.folder, "model.json"), label.encode())
    return run.commit(
        tables=["markers", "documents"], texts=1, texts_counted=1, state={"label": label}, keeps=keeps
    )


def commit(out, label, command="run", cached=(), keeps=None):
    with begin(out, command) as run:
        for path in cached:
            files.write(files.join(run.cache, path), b"counts")
        return finish(run, label, cached if keeps is None else keeps)


def select(out, sql, run_id=None):
    with connect(out, run_id) as connection:
        return connection.sql(sql).fetchall()


def label_of(out, run_id=None):
    """The label that every table of a commit agrees on."""
    found = select(out, "SELECT doc_id FROM markers UNION ALL SELECT doc_id FROM documents", run_id)
    assert found == found[:1] * 3
    return found[0][0]


def listing(url):
    return {entry.path for entry in files.walk(url, housekeeping=True)}


def run_folders(out):
    """The runs that have files, in their own folders or in the tables'."""
    found = (re.match(r"(?:runs|tables/\w+)/(\d[\w-]+(\.trimmed-[\w-]+)?)", path) for path in listing(out))
    return {each[1] for each in found if each}
