"""Stored tags. A shard has one record batch, of one row, for each text: the text itself and its Tagged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stylo_spark.markers.tagwords import Tagged, tag_text
from stylo_spark.store import files
from stylo_spark.store.arrays import load_batches, pack_batches
from stylo_spark.store.cache import KEY, save_index, shard_url

TAG_INDEX = pa.schema({"key": KEY})
_TYPES = {
    field.name: pa.string() if field.name in ("words", "tags") else pa.int32() for field in fields(Tagged)
}
_SCHEMA = pa.schema({"text": pa.string()} | {name: pa.list_(kind) for name, kind in _TYPES.items()})


class TagPlace(NamedTuple):
    url: str
    batch: int


def save_tags(folder: str, texts: Iterable[tuple[bytes, str]]) -> None:
    """Tags the texts, which come with their keys, and stores them as one shard."""
    keys = []

    def batches() -> Iterator[pa.RecordBatch]:
        for key, text in texts:
            values = [one if isinstance(one, list) else one.ravel() for one in vars(tag_text(text)).values()]
            keys.append(key)
            yield pa.record_batch([[value] for value in (text, *values)], schema=_SCHEMA)

    data = pack_batches(_SCHEMA, batches())
    files.write(url := shard_url(folder, keys), data)
    save_index(url, pa.table([keys], schema=TAG_INDEX))


def merge_tags(url: str, parts: Sequence[tuple[str, np.ndarray]]) -> None:
    """Writes one shard from the chosen rows of several."""
    batches = (batch for source, rows in parts for batch in load_batches(source, rows.tolist()))
    files.write(url, pack_batches(_SCHEMA, batches))


def load_texts(places: Sequence[TagPlace]) -> list[str]:
    """Reads the texts that are stored with their tags."""
    return [batch["text"][0].as_py() for batch in _batches(places)]


def load_tags(places: Sequence[TagPlace]) -> list[Tagged]:
    """Reads some texts' tokens and tags."""

    def tagged(batch: pa.RecordBatch) -> Tagged:
        words, tags, *numbers = (batch[name].values for name in _TYPES)
        tokens, offsets, paragraphs, word_spans = (
            np.asarray(np.from_dlpack(one), np.int32) for one in numbers
        )
        spans = paragraphs.reshape(-1, 2), word_spans.reshape(-1, 2)
        return Tagged(words.to_pylist(), tags.to_pylist(), tokens, offsets, *spans)

    return list(map(tagged, _batches(places)))


def _batches(places: Sequence[TagPlace]) -> list[pa.RecordBatch]:
    loaded: dict[TagPlace, pa.RecordBatch] = {}
    for url in {place.url for place in places}:
        here = sorted({place for place in places if place.url == url})
        loaded.update(zip(here, load_batches(url, [place.batch for place in here]), strict=True))
    return [loaded[place] for place in places]
