"""Who wrote the questioned texts. Defines `answers`, one row a text, which other sections read."""

from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.report.kinds import KINDS
from stylo_spark.report.methods import in_order
from stylo_spark.report.reader import Json, Reader, literal

ANSWERS, MOST_KINDS, AUTHORS_NAMED = 5000, 100, 3
CHANCES = "round(probability, 4), reason, round(closed_probability, 4)"


def vouched(table: str) -> str:
    """A table of verdicts, as SQL, without the chances of texts that are too short to be named."""
    chances = (f"{whose}probability" for whose in ("", "closed_", "runner_up_", "stranger_"))
    withheld = ", ".join(f"if(reason LIKE 'too short%', NULL, {name}) AS {name}" for name in chances)
    return f"(SELECT * REPLACE ({withheld}) FROM {table})"


def define_answers(reader: Reader, compared: bool) -> str | None:
    """Returns the method that the answers come from. `compared`: a job has compared whole texts."""
    if reader.count("verdicts") or not compared:
        reader.connection.execute(f"CREATE OR REPLACE TEMP VIEW answers AS FROM {vouched('verdicts')}")
        judges = (name for name, method in METHODS.items() if method.gives_verdicts)
        return next(judges) if compared else None
    methods = reader.rows("SELECT DISTINCT method FROM candidates") or reader.rows(
        "SELECT DISTINCT method FROM neighbours"
    )
    method = next(iter(in_order(name for (name,) in methods)), None)
    reader.keep(
        "nearest_authors",
        f"""SELECT doc_id, d.author AS known_author, c.author AS best_author FROM documents d
        LEFT JOIN (FROM candidates WHERE rank = 1 AND method = {literal(method or "")}) c USING (doc_id)
        WHERE c.author IS NOT NULL
            OR doc_id NOT IN (SELECT doc_id FROM shares UNION SELECT doc_id FROM hands)""",
    )
    reader.connection.execute(
        "CREATE OR REPLACE TEMP VIEW answers AS FROM verdicts UNION ALL BY NAME FROM nearest_authors"
    )
    return method


def answers(reader: Reader) -> Json:
    """Gathers the section that says who wrote the questioned texts."""
    judged = bool(reader.count("verdicts"))
    questioned = "answers WHERE known_author IS NULL"
    column = "author" if judged else "best_author"
    tally = reader.rows(
        f"SELECT {column}, count(*) FROM {questioned} AND {column} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    )
    leading = tally if len(tally) <= AUTHORS_NAMED + 1 else tally[:AUTHORS_NAMED]
    listing = reader.listing(
        f"SELECT doc_id, author, best_author, {CHANCES} FROM {questioned}",
        "probability DESC NULLS LAST, doc_id",
        ANSWERS,
        "Questioned texts",
        "the surest" if judged else "the first by name",
    )
    return listing | {
        "judged": judged,
        # Another command may have brought labels that these texts never met.
        "labelled": reader.count("answers WHERE known_author IS NOT NULL"),
        "works": reader.listing(
            f"SELECT work, author, best_author, {CHANCES}, texts "
            f"FROM {vouched('work_verdicts')} WHERE texts > 1",
            "probability DESC NULLS LAST, work",
            ANSWERS,
            "Questioned works",
            "the surest",
        ),
        "kinds": reader.listing(KINDS, "texts DESC, 1, 4", MOST_KINDS, "Other kinds", "the commonest"),
        "named": sum(n for _, n in tally),
        "leading": leading,
        "other_authors": len(tally) - len(leading),
        "other_texts": sum(n for _, n in tally[len(leading) :]),
        "reasons": reader.rows(
            f"SELECT split_part(reason, ':', 1), count(*) FROM {questioned} AND reason IS NOT NULL "
            "GROUP BY 1 ORDER BY 2 DESC, 1"
        ),
    }
