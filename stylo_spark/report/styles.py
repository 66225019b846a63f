"""The style map, and dendrograms of the texts and of their authors."""

import numpy as np

from stylo_spark.report.reader import Json, Reader
from stylo_spark.report.trees import dendrogram

TEXTS, FEWEST = 1000, 3


def styles(reader: Reader) -> Json | None:
    """Gathers the style map. A text's owner is its author's name, or else its group's number, or None."""
    reader.keep(
        "mapped",
        f"""SELECT doc_id, author, cluster, coordinates FROM (FROM clusters WHERE size > 1)
        RIGHT JOIN (FROM documents JOIN styles USING (doc_id)) USING (doc_id)
        WHERE len(coordinates) >= 2 ORDER BY hash(doc_id), doc_id LIMIT {reader.limit(TEXTS)}""",
    )
    reader.draw("mapped")
    rows = reader.rows("FROM mapped")
    if len(rows) < FEWEST:
        return None
    ids, labels, clusters, coordinates = zip(*sorted(rows), strict=True)
    points = np.nan_to_num(np.array(coordinates, float))
    owners = [cluster if label is None else label for label, cluster in zip(labels, clusters, strict=True)]
    members: dict[str | int, list[int]] = {}
    for text, owner in enumerate(owners):
        if owner is not None:
            members.setdefault(owner, []).append(text)
    authors = sorted(members, key=lambda owner: (isinstance(owner, int), owner))
    centres = np.array([points[members[author]].mean(axis=0) for author in authors])
    what = "Texts on the style map and in the dendrogram"
    return {
        "ids": ids,
        "owners": owners,
        "x": points[:, 0].round(4).tolist(),
        "y": points[:, 1].round(4).tolist(),
        "shares": reader.rows(
            "SELECT sum(coordinates[1] ^ 2) / nullif(sum(spread), 0), "
            "sum(coordinates[2] ^ 2) / nullif(sum(spread), 0) FROM styles"
        )[0],
        "authors": authors,
        "text_tree": dendrogram(points),
        "author_tree": dendrogram(centres) if len(authors) >= FEWEST else None,
        "note": reader.omit(
            len(ids), reader.count("answers"), what, "drawn at random with room kept for questioned texts"
        ),
    }
