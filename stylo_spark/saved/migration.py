"""Fits an earlier release's model of style again, from the counts that it stored. The OUT is not changed."""

from dataclasses import replace

import numpy as np

from stylo_spark.engines.inline import InlineEngine
from stylo_spark.markers.views import WORDS, chosen_blocks
from stylo_spark.methods.features.grams import families_of
from stylo_spark.progress import log
from stylo_spark.settings import Settings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import Sums, sum_authors
from stylo_spark.stages.fit.models import fit_models
from stylo_spark.stages.fitted import Fitted
from stylo_spark.stages.references import NamedReference
from stylo_spark.store import files
from stylo_spark.store.arrays import array_groups, load_arrays


def refit(
    old: Catalog, digests: np.ndarray, settings: Settings, reference: NamedReference | None, folder: str
) -> tuple[Catalog, Sums]:
    """Fits the models again, and stores them and the authors' sums in `folder`."""
    log.info("An earlier release made these models, so they are fitted again. A new run would store them.")
    blocks, excluded = chosen_blocks(settings.markers.punctuation), []
    if "tokens" not in array_groups(old.shard_url(0)):
        # Format 1 has no words in order, so only single words count, and only they can be borrowed.
        blocks, markers = (WORDS,), settings.markers.model_copy(update={"punctuation": False})
        settings = settings.model_copy(update={"markers": markers})
    elif files.stat(url := old.fitted.url("grams")):
        name = "excluded" if "excluded" in array_groups(url) else "model.excluded"  # format 2, or later
        excluded = load_arrays(url, [name])[name].to_pylist()
    engine, catalog = InlineEngine(folder, None), old.with_folds(digests)
    shared = engine.broadcast(replace(catalog, fitted=Fitted(files.join(folder, "model"), catalog.folds)))
    fit_models(engine, shared, digests, blocks, settings, excluded, reference)
    families = families_of(shared.value.fitted.grams().blocks)
    return shared.value, sum_authors(engine, shared, families, folder, folder).value.authors
