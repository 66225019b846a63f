"""Puts the sections' data, the templates and the charting library into one page."""

import base64
import hashlib
import json
from functools import cache
from importlib import resources

from duckdb import DuckDBPyConnection
from jinja2 import Environment, StrictUndefined, Template

from stylo_spark import __version__
from stylo_spark.progress import plural
from stylo_spark.report.accuracy import accuracy
from stylo_spark.report.answers import answers, define_answers
from stylo_spark.report.checks import checks
from stylo_spark.report.coauthors import coauthors
from stylo_spark.report.groups import groups
from stylo_spark.report.hands import hands
from stylo_spark.report.methods import DESCRIPTIONS
from stylo_spark.report.provenance import jobs
from stylo_spark.report.reader import Json, Reader
from stylo_spark.report.robustness import robustness
from stylo_spark.report.styles import styles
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
    candidates = done[0]["settings"].get("verdicts", {}).get("authors", ())
    (corpus,) = reader.records(
        "SELECT count(*) AS texts, count(DISTINCT author) AS authors, coalesce(sum(words), 0) AS words "
        "FROM documents"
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
        "answers": answers(reader, candidates),
        "groups": groups(reader),
        "styles": styles(reader),
        "robustness": robustness(reader),
        "details": texts(reader, method, candidates),  # after the figures, whose texts it must include
        "accuracy": accuracy(reader, method),
        "checks": checks(reader),
        "coauthors": coauthors(reader),
        "hands": hands(reader, done),
        "omissions": reader.omissions,
    }


def _fill(data: Json) -> bytes:
    # plotly's own wheel carries the browser library; nothing else of the package is used.
    library = (resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    scripts = [library, "\n".join(['"use strict";', *(_template(f"{name}.js") for name in SCRIPTS)])]
    page = _page_template().render(
        **data,
        version=__version__,
        css=_template("report.css"),
        scripts=scripts,
        policy=_policy(scripts),
        data=_json(data),
    )
    return page.encode(errors="replace")


@cache
def _page_template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(plural=plural, percent=_percent, chance=_chance, number="{:,}".format)
    return environment.from_string(_template("report.html"))


def _template(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text("utf-8")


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


def _chance(probability: float) -> str:
    """Rounded down and never certain, as in the page's tables."""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{int(100 * probability + 1e-9)}%"


def _percent(share: float) -> str:
    """Rounding never turns a few into none, or nearly all into all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
