"""What a keeper of the corpus should look at: suspect labels, copies, unread files and changed verdicts."""

from stylo_spark.report.reader import Json, Reader

ROWS = 1000


def checks(reader: Reader) -> Json:
    """Gathers what the user should look into, such as suspect labels and copies."""
    return {
        "suspects": reader.listing(
            "SELECT doc_id, known_author, best_author, round(probability, 4) "
            "FROM verdicts WHERE label_suspect",
            "probability DESC, doc_id",
            ROWS,
            "Suspect labels",
            "the surest",
        ),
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
