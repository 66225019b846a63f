"""The word lists and the tag table from which markers are made."""

import gzip
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from stylo_spark.errors import InputError
from stylo_spark.markers.characters import is_word
from stylo_spark.markers.tokens import tokenize
from stylo_spark.progress import plural

UNKNOWN_TAG = "zz"


@cache
def brown() -> dict[str, dict]:
    """Reads the figures of the Brown corpus that ship in the package."""
    return json.loads(gzip.decompress((files("stylo_spark.markers") / "data/brown.json.gz").read_bytes()))


def tag_table() -> Mapping[str, str]:
    """Maps each known word to its commonest tag, which is all that a unigram tagger is."""
    return brown()["tag_of"]


@cache
def tags() -> tuple[str, ...]:
    """Lists the unigram tagger's tags, in order."""
    return tuple(sorted({*tag_table().values(), UNKNOWN_TAG}))


@cache
def english_function_words() -> tuple[str, ...]:
    """Reads the function words that ship in the package."""
    return tuple((files("stylo_spark.markers") / "data/function_words.txt").read_text().split())


def parse_word_list(text: str, origin: str, fewest: int = 2) -> tuple[str, ...]:
    """A user's words, separated by spaces, lines, commas or semicolons; # starts a comment."""
    words = set()
    for entry in re.findall(r"[^\s,;]+", re.sub("#.*", "", text)):
        found = [token for token in tokenize(entry) if is_word(token)]
        if len(found) != 1:
            raise InputError(f"{origin}: {entry!r} is not one word to the tokenizer, so it could never match")
        words.update(found)
    if len(words) < fewest:
        raise InputError(f"{origin} must list at least {plural(fewest, 'word')}")
    return tuple(sorted(words))


@dataclass(frozen=True)
class Lexicon:
    """What the user has chosen to count. Stored counts are named by it."""

    function_words: tuple[str, ...]
    excluded: tuple[str, ...] = field(default=(), repr=False)  # stored counts do not depend on these
