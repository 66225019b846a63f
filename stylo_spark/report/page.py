"""Puts the sections' data, the templates and the charting library into one page."""

import base64
import hashlib
import json
from importlib import resources

from duckdb import DuckDBPyConnection

from stylo_spark import __version__
from stylo_spark.report.accuracy import accuracy
from stylo_spark.report.answers import answers, define_answers
from stylo_spark.report.checks import checks
from stylo_spark.report.coauthors import coauthors
from stylo_spark.report.groups import groups
from stylo_spark.report.hands import hands
from stylo_spark.report.links import links
from stylo_spark.report.methods import DESCRIPTIONS
from stylo_spark.report.provenance import jobs
from stylo_spark.report.reader import Json, Reader
from stylo_spark.report.robustness import robustness
from stylo_spark.report.styles import styles
from stylo_spark.report.templating import page_template, template_text
from stylo_spark.report.texts import texts

MOST_BYTES = 10_000_000
SCALES = (1, 0.8, 0.6, 0.3, 0.1, 0.01, 0.001)
SCRIPTS = (
    "page", "address", "printing", "tables", "charts", "figures", "keys", "answers", "groups", "texts",
    "map", "trees", "robustness", "measures", "accuracy", "checks", "coauthors", "paragraphs", "start",
)  # fmt: skip
COLOURED_AUTHORS = 64


def render(connection: DuckDBPyConnection) -> bytes:
    """Makes the page. If long names make the usual samples too large, it takes smaller ones."""
    for scale in SCALES:
        page = _fill(gather(Reader(connection, scale)))
        if len(page) < MOST_BYTES:
            break
    return page


def gather(reader: Reader) -> Json:
    """Gathers the data of every section of the page."""
    done = jobs(reader)
    compared = bool(reader.count("verdicts")) or any(job["command"] in ("run", "evaluate") for job in done)
    method = define_answers(reader, compared)
    (corpus,) = reader.records(
        "SELECT count(*) AS texts, count(DISTINCT author) AS authors, coalesce(sum(words), 0) AS words, "
        "count(DISTINCT pool) AS pools FROM documents"
    )
    return {
        "jobs": done,
        "method": method,
        "descriptions": DESCRIPTIONS,
        "corpus": corpus | {"name": done[0]["corpus"], "compared": compared},
        "largest_authors": [
            author
            for (author,) in reader.rows(
                "SELECT author FROM documents WHERE author IS NOT NULL GROUP BY 1 "
                f"ORDER BY count(*) DESC, 1 LIMIT {reader.limit(COLOURED_AUTHORS)}"
            )
        ],
        "answers": answers(reader),
        "links": links(reader, done[0]["settings"]),
        "groups": groups(reader),
        "styles": styles(reader),
        "robustness": robustness(reader),
        "details": texts(reader, method),  # after the figures, whose texts it must include
        "accuracy": accuracy(reader, method),
        "checks": checks(reader),
        "coauthors": coauthors(reader),
        "hands": hands(reader, done),
        "omissions": reader.omissions,
    }


def _fill(data: Json) -> bytes:
    # plotly's own wheel carries the browser library; nothing else of the package is used.
    library = (resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    scripts = [library, "\n".join(['"use strict";', *(template_text(f"{name}.js") for name in SCRIPTS)])]
    page = page_template("report.html").render(
        **data,
        version=__version__,
        css=template_text("report.css"),
        scripts=scripts,
        policy=_policy(scripts),
        data=_json(data),
    )
    return page.encode(errors="replace")


def _policy(scripts: list[str]) -> str:
    """Only our own scripts run, and nothing is fetched. Plotly styles its figures inline."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def _json(data: Json) -> str:
    """With no < in it, nothing in the data can end its element."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    if "NaN" in text or "Infinity" in text:
        # Python writes these bare, and browsers refuse them.
        finite = json.loads(text, parse_constant=lambda _: None)
        text = json.dumps(finite, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")
