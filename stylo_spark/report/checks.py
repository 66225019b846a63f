"""What a keeper of the corpus should look at: suspect labels, copies, unread files and changed verdicts."""

from stylo_spark.methods.style.constants import UNFIT
from stylo_spark.progress import plural
from stylo_spark.report.reader import Json, Reader

ROWS = 1000
LABEL_FITS = """SELECT doc_id, false_alarm FROM verifications JOIN (
    SELECT doc_id, known_author AS author FROM verdicts WHERE label_suspect
) USING (doc_id, author) WHERE false_alarm IS NOT NULL"""
SUSPECTS = f"""
SELECT doc_id, known_author, author,
    if(author IS NULL, NULL, round(probability, 4)) AS probability, false_alarm
FROM (FROM verdicts WHERE label_suspect) LEFT JOIN ({LABEL_FITS}) USING (doc_id)"""
SUSPECTS_ORDER = "false_alarm NULLS LAST, probability DESC NULLS LAST, doc_id"
UNFIT_LABELS = "SELECT round(value * n)::BIGINT, n FROM metrics WHERE task = 'labels' AND author IS NULL"


def against_chance(counts: list[tuple[int, int]]) -> str | None:
    """Sets the texts that do not fit their label beside what chance would give. It takes UNFIT_LABELS."""
    if not counts:
        return None
    unfit, checked = counts[0]
    return (
        f"Of {plural(checked, 'text')} checked, {unfit:,} {'fits its' if unfit == 1 else 'fit their'} label "
        f"worse than {1 - UNFIT:.0%} of true texts do. Chance alone would give about {UNFIT * checked:,.0f}."
    )


def checks(reader: Reader) -> Json:
    """Gathers what the user should look into, such as suspect labels and copies."""
    return {
        "suspects": reader.listing(SUSPECTS, SUSPECTS_ORDER, ROWS, "Suspect labels", "those that fit worst"),
        "chance": against_chance(reader.rows(UNFIT_LABELS)),
        "duplicates": reader.listing(
            "SELECT doc_id, author, duplicate_of FROM documents WHERE duplicate_of IS NOT NULL",
            "doc_id",
            ROWS,
            "Duplicates",
        ),
        "shared": reader.listing(
            "SELECT doc_id, author, shared_words, words FROM documents WHERE shared_words > 0",
            "shared_words DESC, doc_id",
            ROWS,
            "Texts with shared passages",
            "those that share the most",
        ),
        # Taking turns keeps a rare kind from being crowded out by a common one.
        "notices": reader.listing(
            "SELECT subject, replace(kind, '-', ' '), detail FROM notices",
            "row_number() OVER (PARTITION BY kind ORDER BY subject, detail), kind",
            ROWS,
            "Notices",
            "the first of each kind",
        ),
        "not_attributed": reader.count("notices WHERE kind = 'not-attributed'"),
        "rejects": reader.listing(
            "SELECT source, replace(reason, '-', ' '), detail FROM rejects",
            "row_number() OVER (PARTITION BY reason ORDER BY source, detail), reason",
            ROWS,
            "Files not read",
            "the first of each kind",
        ),
        "changes": reader.listing(
            "SELECT doc_id, change, previous_author, previous_best_author, author, best_author FROM changes",
            "change != 'changed', doc_id",
            ROWS,
            "Changes since the previous run",
            "changed verdicts first",
        ),
    }
