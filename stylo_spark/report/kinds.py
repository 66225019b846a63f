"""Texts declined as another kind. Genres have no names, so a kind is told by its language and neighbours."""

from collections.abc import Sequence

from stylo_spark.report.reader import literal

MOST_LACKING, MOST_NEAR = 10, 3
UNLIKE = "doc_id IN (SELECT doc_id FROM verdicts WHERE reason LIKE 'another kind%')"


def unlike_texts(candidates: Sequence[str]) -> str:
    """SQL for each such text's `language`, and the first of the candidates `lacking` its kind."""
    among = f"author IN ({', '.join(map(literal, candidates))})" if candidates else "author IS NOT NULL"
    return f"""(
        WITH unlike AS (
            SELECT doc_id, language FROM documents WHERE {UNLIKE}
        ), spoken AS (
            SELECT author, list(DISTINCT language) AS languages FROM documents
            WHERE {among} AND language IS NOT NULL GROUP BY 1
        )
        FROM unlike LEFT JOIN (
            SELECT language, min(author, {MOST_LACKING}) AS lacking
            FROM spoken, (SELECT DISTINCT language FROM unlike)
            WHERE NOT list_contains(languages, language) GROUP BY 1
        ) USING (language)
    )"""


def kinds(candidates: Sequence[str]) -> str:
    """SQL for the questioned ones by kind, with the authors whose texts are most often the nearest."""
    return f"""
        SELECT language, sum(n)::BIGINT AS texts,
            array_to_string(list(near ORDER BY near IS NULL, n DESC, near)[:{MOST_NEAR}], ', ') AS near,
            array_to_string(lacking, ', ') AS lacking
        FROM (
            SELECT language, lacking, near, count(*) AS n FROM {unlike_texts(candidates)} LEFT JOIN (
                SELECT doc_id, arg_min(neighbour_author, rank) AS near FROM neighbours
                WHERE method = 'whitened' AND {UNLIKE} GROUP BY 1
            ) USING (doc_id)
            WHERE doc_id IN (SELECT doc_id FROM verdicts WHERE known_author IS NULL) GROUP BY ALL
        ) kind GROUP BY language, kind.lacking"""
