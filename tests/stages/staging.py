"""A counted corpus on the inline engine, for calling one stage at a time."""

from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pyarrow as pa

from stylo_spark.engines.inline import InlineEngine
from stylo_spark.markers.families import FAMILIES
from stylo_spark.markers.lexicon import Lexicon, english_function_words
from stylo_spark.markers.shards import ShardWriter, load_shingles
from stylo_spark.markers.views import BLOCKS
from stylo_spark.methods.distances.method import Models
from stylo_spark.methods.distances.registry import Needs, chosen_methods
from stylo_spark.settings import Settings
from stylo_spark.stages.attribution.attribute import Question
from stylo_spark.stages.attribution.pools import Pools
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import sum_authors
from stylo_spark.stages.fit.models import Modelled, fit_models
from stylo_spark.stages.fitted import Fitted
from stylo_spark.stages.nights.state import RunState
from stylo_spark.store.cache import key_of, shard_url
from tests import reference
from tests.corpora import library, prose

SETTINGS = Settings(models={"vocabulary": 200})
SHARDS = 3
TEXTS = (
    library(["Ames", "Brook", "Cole", "Dunn", "Eyre"], 5, 700)
    | {"Ford/only.txt": prose("Ford", 0, 700)}
    | {
        f"questioned/{name}-{n}.txt": prose(name, f"q{n}", 900)
        for name in ("Ames", "Gray", "Hale")
        for n in range(4)
    }
)
# One work has two texts by one author, and another stands under two authors and has a questioned text.
WORKS = {"Ames/1.txt": "Ames/0.txt", "Eyre/0.txt": "Brook/0.txt", "questioned/Ames-0.txt": "Brook/0.txt"}


class Staged:
    """`texts` are in the layout of one folder an author. `works` gives some of them another text's work."""

    def __init__(self, folder, texts, works=None, partitions=1):
        self.folder, self.texts, self.ids = folder, texts, sorted(texts)
        self.engine, counts, places = InlineEngine(str(folder), partitions), str(folder / "counts"), {}
        for first in range(SHARDS):
            names, writer = self.ids[first::SHARDS], ShardWriter(counts, Lexicon(english_function_words()))
            for name in names:
                writer.add(key_of(texts[name]), texts[name])
            writer.flush()
            url = shard_url(counts, [key_of(texts[name]) for name in names])
            for row, (name, digest) in enumerate(zip(names, load_shingles(url).digests, strict=True)):
                places[name] = Path(url).stem, row, digest
        shards, rows, digests = zip(*(places[name] for name in self.ids), strict=True)
        table = {
            "doc_id": self.ids,
            "author": pa.array(
                [None if "questioned" in name else name.split("/")[0] for name in self.ids], "string"
            ),
            "shard": shards,
            "row": rows,
            "language": ["en"] * len(rows),
            "words": [len(reference.words(texts[name])) for name in self.ids],
        }
        work = np.array([self.ids.index((works or {}).get(name, name)) for name in self.ids], np.int32)
        self.digests = np.array(digests, np.uint64)
        catalog = replace(Catalog.of(pa.table(table), counts), work=work).with_folds(self.digests)
        self.catalog = replace(catalog, fitted=Fitted(str(folder / "models/model"), catalog.folds))
        self.shared = self.engine.broadcast(self.catalog)

    def fit(self):
        fit_models(self.engine, self.shared, self.digests, list(BLOCKS), SETTINGS, (), None)
        return self

    def question(self, methods=("whitened",), partitions=1, tables=None):
        """Sums the authors into new files."""
        kinds, folder = chosen_methods(methods), mkdtemp(dir=self.folder)
        needs, engine = Needs.of(kinds, tuple(BLOCKS)), InlineEngine(folder, partitions)
        background = {"words": FAMILIES["words"](Lexicon(english_function_words())).background()}
        made = [kind(SETTINGS, Models(background, self.catalog.fitted)) for kind in kinds]
        modelled = Modelled(self.shared, engine.broadcast(made), needs, RunState(), {})
        owned = sum_authors(engine, self.shared, needs.families, folder, folder)
        everyone, allowed = owned.value.authors.total(needs.markers), np.ones(len(self.catalog.authors), bool)
        pools = engine.broadcast(
            Pools.of(pa.chunked_array([pa.nulls(len(self.catalog), pa.string())]), self.catalog)
        )
        return Question(modelled, owned, everyone, allowed, pools, SETTINGS, tables)


def two_authors_a_file(monkeypatch):
    for name in ("SHARD_SUMS", "FEWEST_SHARD_SUMS"):
        monkeypatch.setattr(f"stylo_spark.stages.fit.authors.{name}", 2)
