"""The language of a text, as CLD2 tells it from a sample of the words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from stylo_spark.markers.characters import are_words
from stylo_spark.markers.ragged import places_within, starts_of
from stylo_spark.markers.streams import Streams

ENGLISH = "en"
SAMPLED_TOKENS = 300  # at even steps, so that a preface in another language does not decide


def languages_of(texts: Streams) -> pa.Array:
    """Gives each text's ISO 639 code, or NULL where it cannot be told."""
    sizes = np.minimum(texts.lengths, SAMPLED_TOKENS)
    text = np.repeat(np.arange(len(sizes)), sizes)
    places = starts_of(texts.lengths)[text] + places_within(sizes) * texts.lengths[text] // sizes[text]
    tokens = texts.vocabulary.take(texts.tokens[places])
    kept = are_words(tokens)
    words = pa.LargeListArray.from_arrays(
        text[kept].searchsorted(np.arange(len(sizes) + 1)), tokens.filter(kept)
    )
    # CLD2 refuses control characters and noncharacters.
    letters = pc.replace_substring_regex(pc.binary_join(words, " "), r"[^\pL\pM' ]", "")
    found = (pycld2.detect(each, isPlainText=True) for each in letters.to_pylist())
    return pa.array([best[1] if reliable else None for reliable, _, (best, *_) in found], pa.string())


def are_english(languages: pa.ChunkedArray) -> bool:
    """Tells whether at least half of some texts are English."""
    return 2 * len(languages.filter(pc.equal(languages, ENGLISH))) >= len(languages)
