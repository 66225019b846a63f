"""Prints what `evaluate` stored, as the tables of Zhao and Zobel's paper and ours."""

from stylo_spark.cli.summary import HELD_OUT_VERDICTS, Printer, after_commit, printer, show_problems
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.store.results import Result

MOST_AUTHORS = 100
LENGTHS = {"whole texts": "", "10,000 words": "-10000", "1,000 words": "-1000"}
VOTES = {
    "high, right": "high_right",
    "high, wrong": "high_wrong",
    "low, right": "low_right",
    "low, wrong": "low_wrong",
    "unknown": "unknown",
}
VERDICTS = {
    "named_rightly": "author in the corpus: named rightly",
    "named_wrongly": "author in the corpus: another named",
    "declined": "author in the corpus: declined",
    "strangers_declined": "author removed: declined",
    "right_when_sure": "right, of verdicts at 0.9 or more",
    "sure_when_right": "at 0.9 or more, of right verdicts",
}
RATIO_MEASURES = "CASE metric WHEN 'auc' THEN 'AUC' WHEN 'cllr' THEN 'Cllr' ELSE 'equal error rate' END"
FALSE_MATCHES = """
SELECT method, claimed_author AS claimed, true_author AS "written by", accepted, n AS texts
FROM false_matches WHERE accepted > 0 AND method = (SELECT max(method) FROM false_matches)
ORDER BY accepted / n DESC, n DESC, 2, 3
"""
ROBUSTNESS = """
SELECT doc_id AS text, coalesce(any_value(best_author), '') AS "best fit",
    first(author ORDER BY n DESC, author) AS "most often nearest", max(n) || ' of ' || sum(n) AS settings,
    array_to_string(list(author || ' (' || n || ')' ORDER BY n DESC, author)[2:4], ', ') AS "also nearest"
FROM (SELECT doc_id, author, count(*) AS n FROM robustness GROUP BY ALL)
LEFT JOIN (SELECT doc_id, best_author FROM verdicts) USING (doc_id) GROUP BY 1 ORDER BY max(n), 1
"""


@after_commit()
def print_experiments(result: Result) -> None:
    """Prints the tables of the experiments that `evaluate` ran."""
    with printer(result) as out:
        stored = out.connection.sql(
            "SELECT DISTINCT task, method, metric FROM metrics WHERE author IS NULL"
        ).fetchall()

        def methods(task: str, metric: str) -> dict[str, str]:
            found = [name for name in METHODS if (task, name, metric) in stored]
            return {name: _cell(task=task, method=name, metric=metric) for name in found}

        def by_length(task: str, metric: str | None = None) -> dict[str, str]:
            where = {"metric": metric} if metric else {}
            present = {
                name: task + end
                for name, end in LENGTHS.items()
                if any(row[0] == task + end for row in stored)
            }
            return {name: _cell(task=full, **where) for name, full in present.items()}

        usage = out.connection.sql(
            "SELECT method, metric FROM metrics WHERE task = 'usage' AND author IS NULL "
            "QUALIFY row_number() OVER (PARTITION BY method ORDER BY value DESC) <= 3 "
            "OR metric IN ('a', 'cc', 'jj') ORDER BY method DESC, value DESC"
        ).fetchall()
        markers = {
            marker if method == "kld-words" else marker.upper(): _cell(
                task="usage", method=method, metric=marker
            )
            for method, marker in usage
        }
        _by_author(out, "Table 1. Marker usage: share of an author's function words, and of TAGS", markers)
        _by_author(
            out,
            "Table 2. Search (p_at_5): the author's own among the five nearest texts, of the most possible",
            methods("search", "p_at_5"),
        )
        counts = {
            name: _cell("round(value * n)::BIGINT", task="votes", metric=metric)
            for name, metric in VOTES.items()
        }
        _overall(
            out,
            "Votes of the five nearest texts",
            "method",
            counts | {"accuracy": _cell(task="votes", metric="accuracy")},
        )
        _by_author(
            out,
            "Table 3. One-class test: hits, or texts nearer to their own author than to all others together",
            methods("one-class", "hits"),
        )
        _overall(out, "One-class test: hits, by length", "method", by_length("one-class", "hits"))
        _overall(
            out,
            "One-class test: other authors rightly rejected",
            "method",
            by_length("one-class", "rejections"),
        )
        out.show("One-class test: the commonest false matches", FALSE_MATCHES, "false_matches", 10)
        _overall(out, "Nearest author model: right author", "method", by_length("attribution", "accuracy"))
        names = " ".join(f"WHEN {_quoted(metric)} THEN {_quoted(name)}" for metric, name in VERDICTS.items())
        _overall(out, "Verdicts", f"CASE metric {names} END", by_length("verdicts"), "share")
        out.show("The verdicts on whole texts, among those named", HELD_OUT_VERDICTS)
        shares = {
            name: _cell("percent(value) || ' of ' || n", task="calibration" + end)
            for name, end in LENGTHS.items()
            if name in by_length("calibration")
        }
        _overall(
            out, "Calibration: best author right, with strangers mixed in", "metric", shares, "probability"
        )
        ratios = {
            name: _cell("round(value, 3)", task="verification" + end)
            for name, end in LENGTHS.items()
            if name in by_length("verification")
        }
        _overall(out, "Likelihood ratios: every text against every author", RATIO_MEASURES, ratios, "measure")
        out.show("Questioned texts under other methods and settings", ROBUSTNESS, "robustness")
        if not methods("attribution", "accuracy"):
            print("No author has two works or more, so nothing could be tested with its work held out.\n")
        show_problems(out)


def _quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _cell(value: str = "percent(value)", **where: str) -> str:
    conditions = " AND ".join(f"{column} = {_quoted(text)}" for column, text in where.items())
    return f"max({value}) FILTER ({conditions})"


def _pivot(columns: dict[str, str], row: str, heading: str, where: str) -> str:
    cells = ", ".join(cell + " AS " + _quoted(name, '"') for name, cell in columns.items())
    filled = " OR ".join(f"{cell} IS NOT NULL" for cell in columns.values())
    return f"SELECT {row} AS {heading}, {cells} FROM metrics WHERE {where} GROUP BY 1 HAVING {filled}"


def _by_author(out: Printer, title: str, columns: dict[str, str]) -> None:
    if columns:
        sql = _pivot(columns, "coalesce(author, '(all)')", "name", "true")
        out.show(title, f"{sql} ORDER BY name <> '(all)', name", "metrics", MOST_AUTHORS)


def _overall(out: Printer, title: str, row: str, columns: dict[str, str], heading: str = "method") -> None:
    if columns:
        out.show(title, _pivot(columns, row, heading, "author IS NULL") + " ORDER BY 1")
