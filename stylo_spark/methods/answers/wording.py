"""A likelihood ratio in words, on a scale of the kind that forensic laboratories use."""

SCALE = ((2, None), (10, "weak"), (100, "moderate"), (1000, "moderately strong"), (10_000, "strong"))
SAME = "the known author wrote the questioned text"
OTHER = "another writer like those in the reference wrote it"


def strength(log10_ratio: float) -> str | None:
    """None if the ratio is too near 1 to help."""
    return next((words for limit, words in SCALE if 10 ** abs(log10_ratio) < limit), "very strong")


def conclusion(log10_ratio: float) -> str:
    """Says the ratio in a sentence or two."""
    if not (words := strength(log10_ratio)):
        return f"The style is about as likely if {SAME} as if {OTHER}. It supports neither view."
    amount = f"about {float(f'{10 ** abs(log10_ratio):.1g}'):,.0f}"
    one, other = (
        (SAME, OTHER)
        if log10_ratio > 0
        else (OTHER.replace(" it", " the questioned text"), "the known author did")
    )
    view = "the same author" if log10_ratio > 0 else "different authors"
    return (
        f"The style is {amount} times as likely if {one} as if {other}. That is {words} support for {view}."
    )
