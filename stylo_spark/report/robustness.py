"""What `evaluate` found under other settings: the questioned texts' nearest authors, and a consensus tree."""

from stylo_spark.methods.distances.trees import stored_tree
from stylo_spark.report.methods import in_order
from stylo_spark.report.reader import Json, Reader
from stylo_spark.report.trees import laid_out

TEXTS = 400


def robustness(reader: Reader) -> Json | None:
    """Gathers the answers under other settings, and the consensus tree."""
    settings = reader.rows("SELECT DISTINCT method, words, culling, round(accuracy, 4) FROM robustness")
    methods = in_order(method for method, *_ in settings)
    settings.sort(key=lambda setting: (methods.index(setting[0]), setting[2] or 0, setting[1] or 0))
    # One setting alone has nothing to agree with.
    texts, tree = _texts(reader, settings) if len(settings) > 1 else None, _consensus(reader)
    return {"settings": settings, "texts": texts, "consensus": tree} if texts or tree else None


def _texts(reader: Reader, settings: list[tuple]) -> Json:
    """A row is a text, and its nearest author under each of the settings."""
    reader.keep(
        "varied",
        "SELECT doc_id, round(entropy(author), 6) AS discord FROM robustness "
        "WHERE author IS NOT NULL GROUP BY 1",
    )
    disputed = f"(FROM varied ORDER BY discord DESC, doc_id LIMIT {reader.limit(TEXTS)})"
    reader.draw(disputed)
    nearest: dict[str, dict[tuple, str]] = {}
    for text, author, *setting in reader.rows(
        "SELECT doc_id, author, method, words, culling FROM robustness "
        f"JOIN {disputed} USING (doc_id) "
        "ORDER BY discord DESC, doc_id"
    ):
        nearest.setdefault(text, {})[tuple(setting)] = author
    what, which = "Questioned texts under other settings", "those on which the settings agree least"
    return {
        "rows": [(text, [found.get(each[:3]) for each in settings]) for text, found in nearest.items()],
        "note": reader.omit(len(nearest), reader.count("varied"), what, which),
    }


def _consensus(reader: Reader) -> Json | None:
    forks, ids = stored_tree(reader.connection.sql("FROM consensus").to_arrow_table())
    if not forks:
        return None
    reader.draw("consensus")
    authors = dict(reader.rows("SELECT doc_id, author FROM documents JOIN consensus USING (doc_id)"))
    ((total,),) = reader.rows("SELECT arg_max(texts, finished_at) FROM runs WHERE command = 'evaluate'")
    return laid_out(forks, len(ids)) | {
        "ids": ids,
        "owners": [authors.get(text) for text in ids],
        "note": reader.omit(
            len(ids), total or 0, "Texts in the consensus tree", "drawn as for the style map"
        ),
    }
