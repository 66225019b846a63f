"""Puts a page's lines in reading order, where columns were drawn row by row."""

from collections import Counter
from itertools import groupby, pairwise

from stylo_spark.corpus.formats.pages import Line

# Fewer words are a label or a number, and fewer rows may line up by chance.
_LEAST_WORDS, _LEAST_ROWS = 3, 3


def in_reading_order(pieces: list[Line]) -> list[Line]:
    """Orders a page's lines column by column.

    `pieces` are in the order drawn, and are cut at every wide gap. Those of one line are joined again.
    """
    lines: list[Line] = []
    for piece in _by_column(pieces):
        last = lines[-1] if lines else None
        if last and _beside(last, piece, 0.3) and abs(last.size - piece.size) < 0.3 * last.size:
            lines[-1] = max(last, piece, key=lambda line: len(line.text))._replace(
                text=f"{last.text} {piece.text}",
                left=last.left,
                right=piece.right,
                typewriter=last.typewriter and piece.typewriter,
            )
        else:
            lines.append(piece)
    return lines


def _by_column(pieces: list[Line]) -> list[Line]:
    if (gutter := _gutter(pieces)) is None:
        return pieces
    ordered: list[Line] = []
    # A line across the gutter, such as a title, ends both columns above it.
    for _, group in groupby(pieces, lambda piece: piece.left < gutter < piece.right):
        run = list(group)
        left, right = [p for p in run if p.left < gutter], [p for p in run if p.left >= gutter]
        in_columns = left and right and _gutter(run) is not None
        ordered += _by_column(left) + _by_column(right) if in_columns else run
    return ordered


def _gutter(pieces: list[Line]) -> float | None:
    """Just left of the place to which the drawing most often leaps within a row."""
    edges = Counter(
        round(b.left)
        for a, b in pairwise(pieces)
        if _beside(a, b, 1.5) and min(len(a.text.split()), len(b.text.split())) >= _LEAST_WORDS
    )
    return next((edge - 4 for edge, rows in edges.most_common(1) if rows >= _LEAST_ROWS), None)


def _beside(a: Line, b: Line, sizes: float) -> bool:
    return b.left > a.right and abs(a.baseline - b.baseline) < sizes * a.size
