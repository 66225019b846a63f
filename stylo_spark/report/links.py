"""Authors who may be one person."""

from stylo_spark.methods.style.constants import LEAD
from stylo_spark.report.reader import Json, Reader
from stylo_spark.settings import VerdictSettings

ROWS = 1000


def pairs(settings: Json) -> str:
    """SQL for each pair that is worth a look, once. It is likely from the chance that names an author."""
    threshold = VerdictSettings(**settings.get("verdicts", {})).threshold
    return f"""SELECT DISTINCT least(author, other_author) AS one, greatest(author, other_author) AS other,
        round(probability, 4) AS probability,
        if(probability >= {threshold}, 'likely', 'only a lead') AS finding
    FROM links WHERE probability >= {min(LEAD, threshold)}"""


def links(reader: Reader, settings: Json) -> Json:
    """Gathers the pairs, the likeliest first."""
    return reader.listing(pairs(settings), "3 DESC, 1, 2", ROWS, "Pairs of authors", "the likeliest")
