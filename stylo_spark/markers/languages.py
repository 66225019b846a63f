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


def languages_of(texts: Streams, known: pa.Array | None = None) -> pa.Array:
    """Gives each text's ISO 639 code, or NULL where it cannot be told. Those that are `known` stay."""
    known = pa.nulls(len(texts.lengths), pa.string()) if known is None else known.cast(pa.string())
    if not known.null_count:
        return known
    asked = known.is_null().to_numpy(zero_copy_only=False)
    sizes = np.minimum(texts.lengths[asked], SAMPLED_TOKENS)
    text = np.repeat(np.arange(len(sizes)), sizes)
    starts, lengths = starts_of(texts.lengths)[asked][text], texts.lengths[asked][text]
    places = texts.tokens[starts + places_within(sizes) * lengths // sizes[text]]
    used = np.bincount(places, minlength=len(texts.vocabulary)) > 0
    tokens, places = texts.vocabulary.filter(used), (np.cumsum(used) - 1)[places]
    # CLD2 refuses control characters and noncharacters.
    letters, kept = pc.replace_substring_regex(tokens, r"[^\pL\pM' ]", ""), are_words(tokens)[places]
    words = pa.LargeListArray.from_arrays(
        text[kept].searchsorted(np.arange(len(sizes) + 1)), letters.take(places[kept])
    )
    found = (pycld2.detect(each, isPlainText=True) for each in pc.binary_join(words, " ").to_pylist())
    codes = pa.array([best[1] if reliable else None for reliable, _, (best, *_) in found], pa.string())
    return pc.replace_with_mask(known, asked, codes)


def are_english(languages: pa.ChunkedArray) -> bool:
    """Tells whether at least half of some texts are English."""
    return 2 * len(languages.filter(pc.equal(languages, ENGLISH))) >= len(languages)
