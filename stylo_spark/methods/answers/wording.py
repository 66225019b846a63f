"""A likelihood ratio in words, on a scale of the kind that forensic laboratories use."""

SCALE = ((2, None), (10, "weak"), (100, "moderate"), (1000, "moderately strong"), (10_000, "strong"))
SAME = "the known author wrote the questioned text"


def strength(log10_ratio: float) -> str | None:
    """None if the ratio is too near 1 to help."""
    return next((words for limit, words in SCALE if 10 ** abs(log10_ratio) < limit), "very strong")


def conclusion(log10_ratio: float, writers: str) -> str:
    """Says the ratio in a sentence or two. `writers` says whom it is against."""
    stranger = f"another writer like {writers}"
    if not (words := strength(log10_ratio)):
        return f"The style is about as likely if {SAME} as if {stranger} wrote it. It supports neither view."
    amount = f"about {float(f'{10 ** abs(log10_ratio):.1g}'):,.0f}"
    if log10_ratio > 0:
        views, view = f"{SAME} as if {stranger} wrote it", "the same author"
    else:
        views, view = f"{stranger} wrote the questioned text as if the known author did", "different authors"
    return f"The style is {amount} times as likely if {views}. That is {words} support for {view}."
