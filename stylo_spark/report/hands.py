"""How many people wrote each text, and which parts, where no text of theirs is known."""

from stylo_spark.methods.paragraphs.hands import HANDS
from stylo_spark.report.coauthors import divided
from stylo_spark.report.reader import Json, Reader

TEXTS = 5000


def hands(reader: Reader, jobs: list[Json]) -> Json | None:
    """Gathers the section on the texts' hands, or None if `hands` has not run."""
    (totals,) = reader.records(
        "SELECT count(*) FILTER (hands > 1) AS several, count(*) FILTER (hands = 1) AS single, "
        "count(*) FILTER (hands IS NULL) AS declined FROM hands"
    )
    if not any(totals.values()):
        return None
    counts = reader.listing(
        "SELECT doc_id, hands, round(probability, 4), reason FROM hands",
        "probability DESC NULLS LAST, doc_id",
        TEXTS,
        "Counts of hands",
        "those likeliest to have several",
    )
    given = next((job["settings"]["paragraphs"]["hands"] for job in jobs if job["command"] == "hands"), None)
    return totals | {"counts": counts, "given": given} | divided(reader, [HANDS], "Texts searched for hands")
