"""The methods, as the page orders and describes them."""

from collections.abc import Iterable

from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.methods.paragraphs.hands import HANDS
from stylo_spark.methods.paragraphs.registry import PARAGRAPH_METHODS

DESCRIPTIONS = {name: method.description for name, method in (METHODS | PARAGRAPH_METHODS).items()} | {
    HANDS: "Changes of style within the text itself, with no known text by any of its writers"
}


def in_order(methods: Iterable[str]) -> list[str]:
    """Sorts the names of methods, the most trusted first."""
    present = set(methods)
    return [name for name in DESCRIPTIONS if name in present] + sorted(present - DESCRIPTIONS.keys())
