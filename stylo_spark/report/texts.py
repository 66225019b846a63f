"""The case for each text of a sample: its candidates, evidence and nearest texts."""

from stylo_spark.report.checks import LABEL_FITS, SUSPECTS, SUSPECTS_ORDER
from stylo_spark.report.methods import in_order
from stylo_spark.report.reader import Json, Reader, literal

TEXTS, QUESTIONED, SUSPECT = 800, 500, 100
# Rows of each ranking, for the method that gives the answers and for the others.
TOP, OTHERS_TOP, MARKERS = 10, 5, 10


def texts(reader: Reader, method: str | None) -> Json | None:
    """Gathers the candidates, neighbours, votes and evidence of a sample of texts."""
    total = reader.count("answers")
    if not total:
        return None
    _choose(reader)
    found: dict[str, Json] = {
        row["id"]: row | {"candidates": {}, "neighbours": {}, "votes": {}, "evidence": []}
        for row in reader.records(
            f"""SELECT doc_id AS id, known_author AS label, author, best_author AS best, reason, runner_up,
                round(probability, 4) AS probability,
                round(closed_probability, 4) AS closed_probability,
                round(runner_up_probability, 4) AS runner_up_probability,
                round(stranger_probability, 4) AS stranger_probability, words, duplicate_of, shared_words,
                left(try(metadata::JSON ->> 'title'), 200) AS title, cluster, size, language, lacking,
                pool, label_suspect AS suspect, false_alarm
            FROM (SELECT doc_id, cluster, size FROM clusters WHERE size > 1)
            RIGHT JOIN (
                SELECT c.*, words, duplicate_of, shared_words, metadata, language, pool
                FROM documents JOIN chosen c USING (doc_id)
            ) USING (doc_id)
            LEFT JOIN ({LABEL_FITS}) fits USING (doc_id)
            ORDER BY known_author IS NOT NULL, doc_id"""
        )
    }
    # Names recur in every ranking, so the page holds each once and refers to it by number.
    names: dict[str | None, int] = {}

    def number(name: str | None) -> int:
        return names.setdefault(name, len(names))

    of_chosen = "doc_id IN (SELECT doc_id FROM chosen)"
    top = f"rank <= {TOP} AND (rank <= {OTHERS_TOP} OR method = {literal(method or '')}) AND {of_chosen}"
    for text, name, author, distance in reader.rows(
        f"SELECT doc_id, method, author, round(distance, 4) FROM candidates WHERE {top} ORDER BY 1, 2, rank"
    ):
        found[text]["candidates"].setdefault(name, []).append((number(author), distance))
    for text, name, other, author, distance in reader.rows(
        "SELECT doc_id, method, neighbour_id, neighbour_author, round(distance, 4) "
        f"FROM neighbours WHERE {top} ORDER BY 1, 2, rank"
    ):
        found[text]["neighbours"].setdefault(name, []).append((number(other), number(author), distance))
    for text, name, author, confidence in reader.rows(
        f"SELECT doc_id, method, author, confidence FROM votes WHERE {of_chosen} ORDER BY doc_id, method"
    ):
        found[text]["votes"][name] = (number(author), confidence)
    for text, *marker in reader.rows(
        "SELECT doc_id, marker, round(text_rate, 3), round(best_rate, 3), round(runner_up_rate, 3), "
        "CASE WHEN subject THEN 'subject' ELSE view END "
        f"FROM evidence WHERE rank <= {MARKERS} AND {of_chosen} ORDER BY rank"
    ):
        found[text]["evidence"].append(marker)
    which = "those in the figures, the surest of the questioned texts and suspect labels"
    return {
        "texts": list(found.values()),
        "names": list(names),
        "methods": in_order(
            name for text in found.values() for name in text["candidates"] | text["neighbours"]
        ),
        "note": reader.omit(len(found), total, "Texts in detail", which),
    }


def _choose(reader: Reader) -> None:
    """Every text in a figure, a quota of each kind, and any others if there is room."""
    surest = "ORDER BY probability DESC NULLS LAST, doc_id"
    reader.keep(
        "chosen",
        f"""WITH first AS (
            (SELECT doc_id FROM answers WHERE known_author IS NULL {surest} LIMIT {reader.limit(QUESTIONED)})
            UNION (SELECT doc_id FROM ({SUSPECTS}) ORDER BY {SUSPECTS_ORDER} LIMIT {reader.limit(SUSPECT)})
            UNION FROM drawn
        ), sample AS (
            SELECT doc_id FROM answers
            ORDER BY doc_id NOT IN (FROM first), hash(doc_id), doc_id LIMIT {reader.limit(TEXTS)}
        )
        FROM answers WHERE doc_id IN (FROM first UNION FROM sample)""",
    )
