"""What `coauthors` and `hands` print: shares, runs of paragraphs, and what could not be done."""

from stylo_spark.cli.summary import Printer, after_commit, printer, show_problems
from stylo_spark.methods.paragraphs.hands import HANDS
from stylo_spark.progress import plural
from stylo_spark.report.coauthors import AUTHOR
from stylo_spark.report.methods import in_order
from stylo_spark.report.reader import literal
from stylo_spark.store.results import Result

# Beyond these, the tables have the rest.
TEXTS_WITH_RUNS, MOST_RUNS, MOST_SHARES = 5, 60, 40

SHARES = """
SELECT doc_id AS text, {author} AS author, lpad(percent(share), 6, ' ') AS share,
       percent(low) || ' to ' || percent(high) AS "90% interval"
FROM shares WHERE method = {method} AND {chosen} ORDER BY doc_id, shares.share DESC, author
"""
# Within a run, a paragraph's number and its place among its author's paragraphs rise together.
RUNS = """
SELECT concat_ws('-', min(paragraph), nullif(max(paragraph), min(paragraph))) AS {unit}, {author} AS author,
       sum(words)::BIGINT AS words, printf('%.2f', avg(probability)) AS "mean probability"
FROM (SELECT *, paragraph - row_number() OVER (PARTITION BY author ORDER BY paragraph) AS run
      FROM paragraphs WHERE method = {method} AND doc_id = {text})
GROUP BY author, run ORDER BY min(paragraph)
"""
NOT_ATTRIBUTED = "SELECT subject, detail FROM notices WHERE kind = 'not-attributed' ORDER BY ALL"
# Beyond a quarter of the words, the methods do not merely differ on where a run ends.
DISAGREEMENTS = """
SELECT doc_id AS text, method, percent(moved) AS "of the words go to someone else"
FROM (SELECT doc_id, other.method, sum(abs(other.share - ours.share)) / 2 AS moved
      FROM shares ours JOIN shares other USING (doc_id, author) WHERE ours.method = {method} GROUP BY ALL)
WHERE moved > 0.25 ORDER BY moved DESC, doc_id
"""
COUNTS = """
SELECT doc_id AS text, coalesce(hands::VARCHAR, '') AS hands,
       if(hands IS NULL, '', chance(probability)) AS "chance of more than one", coalesce(reason, '') AS note
FROM hands ORDER BY hands.probability DESC NULLS LAST, doc_id
"""


@after_commit()
def summarise_paragraphs(result: Result) -> None:
    """Prints a summary of the result of `coauthors`."""
    method = in_order(result.table("shares", ["method"])["method"].to_pylist())[0]
    with printer(result) as out:
        _show_division(out, result, method, "true")
        title = f"Other methods disagree widely with {method} on these shares, so treat them with caution"
        out.show(title, DISAGREEMENTS.format(method=literal(method)), "shares", 10)
        out.show("Not attributed", NOT_ATTRIBUTED, "notices", 10)
        show_problems(out)


@after_commit()
def summarise_hands(result: Result) -> None:
    """Prints a summary of the result of `hands`."""
    with printer(result) as out:
        given = result.settings["paragraphs"]["hands"]
        title = "Hands (their number was given with --hands, and is not a finding)" if given else "Hands"
        out.show(title, COUNTS, "hands")
        _show_division(out, result, HANDS, "doc_id IN (SELECT doc_id FROM hands WHERE hands > 1)")
        show_problems(out)


def _show_division(out: Printer, result: Result, method: str, chosen: str) -> None:
    shares = SHARES.format(method=literal(method), chosen=chosen, author=AUTHOR)
    texts = [
        text for (text,) in out.connection.sql(f"SELECT DISTINCT text FROM ({shares}) ORDER BY 1").fetchall()
    ]
    unit = "windows" if result.settings["paragraphs"]["window"] and method != HANDS else "paragraphs"
    out.show(
        f"Shares of the words in {plural(len(texts), 'text')}, by {method}", shares, "shares", MOST_SHARES
    )
    for text in texts[:TEXTS_WITH_RUNS]:
        runs = RUNS.format(unit=unit, method=literal(method), text=literal(text), author=AUTHOR)
        out.show(f"Runs in {text}", runs, "paragraphs", MOST_RUNS)
    if len(texts) > TEXTS_WITH_RUNS:
        print(f"`paragraphs` has the runs in {plural(len(texts) - TEXTS_WITH_RUNS, 'more text')}\n")
