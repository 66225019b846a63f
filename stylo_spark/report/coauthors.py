"""Co-authored texts: each author's share, and who wrote each paragraph."""

import numpy as np

from stylo_spark.methods.paragraphs.hands import HANDS
from stylo_spark.report.methods import in_order
from stylo_spark.report.reader import Json, Reader, literal

SHARES, TEXTS, PARAGRAPHS, CHARACTERS = 3000, 100, 15_000, 2_000_000
# Characters of a paragraph that are shown when the whole text is too long.
OPENING = 60
AUTHOR = "coalesce(author, '(none of the candidates)')"

Span = tuple[int, int, int]  # the first character, the one after the last, and the words


def coauthors(reader: Reader) -> Json | None:
    """Gathers the section on co-authored texts, or None if there are none."""
    methods = in_order(name for (name,) in reader.rows("SELECT DISTINCT method FROM shares") if name != HANDS)
    if not methods:
        return None
    return divided(reader, methods, "Co-authored texts") | {
        "shares": reader.listing(
            f"SELECT doc_id, {AUTHOR} AS author, round(share, 4), round(low, 4), round(high, 4) FROM shares "
            f"WHERE method = {literal(methods[0])}",
            "doc_id, share DESC, author",
            SHARES,
            "Shares of co-authored texts",
        ),
    }


def divided(reader: Reader, methods: list[str], what: str) -> Json:
    """The texts that one command's methods have divided. Another command may have cut other paragraphs."""
    ours = f"method IN ({', '.join(map(literal, methods))})"
    total = reader.count(f"(SELECT DISTINCT doc_id FROM shares WHERE {ours})")
    found = _choose(reader, ours)
    chosen = f"{ours} AND doc_id IN (SELECT doc_id FROM divided)"
    for text, method, author, *share in reader.rows(
        f"SELECT doc_id, method, {AUTHOR}, round(share, 4), round(low, 4), round(high, 4) "
        f"FROM shares WHERE {chosen} ORDER BY author, method"
    ):
        found[text]["shares"].setdefault(method, []).append((author, *share))
    for text, method, metric, value in reader.rows(
        "SELECT doc_id, method, metric, round(value, 4) FROM metrics "
        f"JOIN divided ON task = 'coauthors: ' || doc_id WHERE {ours} ORDER BY ALL"
    ):
        found[text]["metrics"].setdefault(method, {})[metric] = value
    spans = _add_paragraphs(reader, found, chosen)
    _add_windows(reader, found, chosen, spans)
    _add_prose(reader, found, spans, what)
    return {
        "methods": methods,
        "total": total,
        "texts": list(found.values()),
        "note": reader.omit(len(found), total, f"{what} in detail", "the first by name of the divided ones"),
    }


def _choose(reader: Reader, ours: str) -> dict[str, Json]:
    """The first texts whose paragraphs fit, and always at least the start of one."""
    most = reader.limit(PARAGRAPHS)
    reader.keep(
        "divided",
        f"""SELECT doc_id, coalesce(paragraphs, 0) AS paragraphs,
            row_number() OVER (ORDER BY alone, doc_id) AS place
        FROM (SELECT doc_id, max(paragraph) + 1 AS paragraphs FROM paragraphs WHERE {ours} GROUP BY 1)
        RIGHT JOIN (
            SELECT doc_id, count(DISTINCT author) = 1 AS alone FROM shares WHERE {ours}
            GROUP BY 1 ORDER BY 2, 1 LIMIT {reader.limit(TEXTS)}
        ) USING (doc_id)
        QUALIFY place = 1 OR sum(paragraphs) OVER (ORDER BY alone, doc_id) <= {most}""",
    )
    return {
        text: {
            "id": text,
            **{part: {} for part in ("shares", "metrics", "calls", "probabilities", "windows")},
            "note": reader.omit(most, paragraphs, f"Paragraphs of {text}", "the first"),
        }
        for text, paragraphs, _ in reader.rows("FROM divided ORDER BY place")
    }


def _add_paragraphs(reader: Reader, found: dict[str, Json], chosen: str) -> dict[str, list[Span]]:
    """Every list has one entry a paragraph, in order, and None where a method says nothing."""
    shown = f"paragraph < {reader.limit(PARAGRAPHS)} AND {chosen}"
    spans: dict[str, dict[int, Span]] = {text: {} for text in found}
    rows = reader.rows(
        f"SELECT doc_id, method, paragraph, start_char, end_char, words, {AUTHOR}, round(probability, 3) "
        f"FROM paragraphs WHERE {shown} ORDER BY method"
    )
    for text, _, paragraph, start, end, words, *_ in rows:
        spans[text][paragraph] = (start, end, words)
    numbers = {text: range(max(spans[text], default=-1) + 1) for text in found}
    for text, method, paragraph, *_, author, probability in rows:
        calls = found[text]["calls"]
        if method not in calls:
            calls[method] = [None] * len(numbers[text])
        calls[method][paragraph] = (author, probability)
    for text, method, author, paragraphs, probabilities in reader.rows(
        f"SELECT doc_id, method, {AUTHOR}, list(paragraph), list(round(probability, 3)) "
        f"FROM paragraph_probabilities WHERE {shown} GROUP BY ALL ORDER BY 1, 2, 3"
    ):
        known = dict(zip(paragraphs, probabilities, strict=True))
        found[text]["probabilities"].setdefault(method, []).append((author, [*map(known.get, numbers[text])]))
    return {text: [spans[text].get(paragraph, (0, 0, 0)) for paragraph in numbers[text]] for text in found}


def _add_windows(reader: Reader, found: dict[str, Json], chosen: str, spans: dict[str, list[Span]]) -> None:
    """Each stretch is its first and last place on the strip, in words, and its leader and their score."""
    for text, method, stretches in reader.rows(
        f"""SELECT doc_id, method, list((start_char, end_char, author, round(score, 2)) ORDER BY stretch)
        FROM (
            FROM windows WHERE isfinite(score) AND stretch < {reader.limit(PARAGRAPHS)} AND {chosen}
            QUALIFY row_number() OVER (PARTITION BY doc_id, method, stretch ORDER BY score DESC, author) = 1
        ) GROUP BY ALL ORDER BY 1, 2"""
    ):
        starts, ends, words = np.array([(0, 0, 0), *(span for span in spans[text] if span[1])]).T
        characters = np.column_stack([starts, ends]).ravel()
        before = np.column_stack([words.cumsum() - words, words.cumsum()]).ravel()
        places = np.interp([stretch[:2] for stretch in stretches], characters, before).round().tolist()
        found[text]["windows"][method] = [
            (int(first), int(last), *stretch[2:])
            for (first, last), stretch in zip(places, stretches, strict=True)
            if first < last
        ]


def _add_prose(reader: Reader, found: dict[str, Json], spans: dict[str, list[Span]], what: str) -> None:
    prose = dict(reader.rows("SELECT doc_id, text FROM texts WHERE doc_id IN (SELECT doc_id FROM divided)"))
    room, whole = reader.limit(CHARACTERS), 0
    for text, about in found.items():
        size = sum(end - start for start, end, _ in spans[text])
        about["abridged"] = size > room
        if size <= room:
            room, whole = room - size, whole + 1
        about["words"] = [words for *_, words in spans[text]]
        # Cut here, since the offsets count code points and JavaScript does not.
        about["paragraphs"] = [
            _excerpt(prose.get(text, ""), start, end, about["abridged"]) for start, end, _ in spans[text]
        ]
    reader.omit(whole, len(found), f"{what} in full", "and of the rest, how each paragraph begins")


def _excerpt(text: str, start: int, end: int, abridged: bool) -> str:
    return text[start : start + OPENING] + "…" if abridged and end - start > OPENING else text[start:end]
