"""The texts without an author, grouped by hand."""

from stylo_spark.report.reader import Json, Reader

MEMBERS, FIRST_MEMBERS = 5000, 20


def groups(reader: Reader) -> Json | None:
    """Gathers the section on clusters, or None if fewer than two texts were clustered."""
    (totals,) = reader.records(
        "SELECT count(*) AS texts, count(*) FILTER (size = 1) AS alone, "
        "count(DISTINCT cluster) FILTER (size > 1) AS total FROM clusters"
    )
    if totals["texts"] < 2:
        return None
    return totals | {
        "members": reader.listing(
            "SELECT doc_id, if(size > 1, cluster, NULL), size, round(support, 4) FROM clusters",
            # One huge group must not crowd out the rest.
            f"size = 1, row_number() OVER (PARTITION BY cluster ORDER BY doc_id) > {FIRST_MEMBERS}, "
            "size DESC, cluster, doc_id",
            MEMBERS,
            "Texts in the groups",
            "the first of each of the largest groups",
        )
    }
