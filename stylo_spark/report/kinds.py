"""Texts declined as another kind. Genres have no names, so a kind is told by its language and neighbours."""

MOST_NEAR = 3
UNLIKE = "verdicts WHERE reason LIKE 'another kind%' AND known_author IS NULL"
# The questioned ones by kind, with the authors whose texts are most often the nearest.
KINDS = f"""
SELECT language, sum(n)::BIGINT AS texts,
    array_to_string(list(near ORDER BY near IS NULL, n DESC, near)[:{MOST_NEAR}], ', ') AS near,
    array_to_string(lacking, ', ') AS lacking
FROM (
    SELECT language, list_sort(lacking) AS lacking, near, count(*) AS n
    FROM documents JOIN (FROM {UNLIKE}) USING (doc_id) LEFT JOIN (
        SELECT doc_id, arg_min(neighbour_author, rank) AS near FROM neighbours
        WHERE method = 'whitened' AND doc_id IN (SELECT doc_id FROM {UNLIKE}) GROUP BY 1
    ) USING (doc_id) GROUP BY ALL
) kind GROUP BY language, kind.lacking"""
