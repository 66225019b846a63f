"""A committed run's texts and models, for working with them again without a job."""

from dataclasses import replace
from functools import cached_property
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from stylo_spark.errors import Damaged, InputError
from stylo_spark.kernels.compiled import NOBODY
from stylo_spark.markers.shards import shelf_at
from stylo_spark.methods.distances.method import Method, Models
from stylo_spark.methods.distances.registry import METHODS, chosen_methods
from stylo_spark.methods.style.constants import FEWEST_WRITERS
from stylo_spark.methods.style.model import StyleModel
from stylo_spark.methods.style.space import FOLDS
from stylo_spark.saved.migration import refit
from stylo_spark.settings import Settings
from stylo_spark.stages.attribution.pools import Pools
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.fit.authors import Sums, author_sums
from stylo_spark.stages.fitted import MODEL_VERSION, Fitted
from stylo_spark.stages.nights.previous import Snapshot
from stylo_spark.stages.nights.state import RunState
from stylo_spark.stages.references import NONE, NamedReference, built_in
from stylo_spark.store.cache import KEY, Cache
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.results import committed


class StoredRun:
    """The latest result of `run` in an OUT, or else of `evaluate`."""

    def __init__(self, out: str) -> None:
        result = committed(out, "run") or committed(out, "evaluate")
        if not result:
            raise InputError(
                f"{out} holds no result of `run` or `evaluate`: give the --out of one that has finished"
            )
        self.result, self.state, self.settings = result, RunState(**result.state), Settings(**result.settings)
        if (self.state.model_version or 1) > MODEL_VERSION:
            raise InputError(f"a later release made the models in {out}: use that one, or run the job again")
        self.methods = [name for name in METHODS if name in self.state.versions]  # the most trusted first
        self.has_style = any(METHODS[name].gives_verdicts for name in self.methods)
        self.cache = Cache(result.cache, result.keeps)
        counts = next(path for path in result.keeps if path.startswith("counts/"))
        self.shelf = shelf_at(counts.rpartition("/")[0])

    @cached_property
    def snapshot(self) -> Snapshot:
        """The texts as the run saw them."""
        return Snapshot.load(self.result.folder)

    @cached_property
    def catalog(self) -> Catalog:
        """The texts, under the models as they were stored."""
        snapshot, shelf = self.snapshot, self.shelf
        keys = pa.Array.from_buffers(KEY, len(snapshot.ids), [None, pa.py_buffer(snapshot.keys)])
        texts = self.cache.locate(shelf, pa.chunked_array([keys])).append_column("doc_id", snapshot.ids)
        texts = texts.append_column("author", self.result.table("documents", ["author"])["author"])
        catalog = Catalog.of(texts, self.cache.url(shelf.folder))
        fitted = self.state.fitted(self.result.cache)
        repeat = (catalog.author != NOBODY) & ~snapshot.labelled.astype(bool)
        return replace(catalog, work=snapshot.work, fold=snapshot.fold, fitted=fitted, repeat=repeat)

    @cached_property
    def pools(self) -> Pools:
        """The texts' pools."""
        return Pools.of(self.result.table("documents", ["pool"])["pool"], self.catalog)

    @cached_property
    def current(self) -> tuple[Catalog, Sums]:
        """The texts under a model of style of this release, and the authors' sums."""
        if self.state.model_version == MODEL_VERSION:
            sums = author_sums(self.result.folder, self.state.shard_authors, len(self.catalog.authors))
            return self.catalog, sums
        self._folder = TemporaryDirectory(prefix="stylo-spark-")  # It lasts as long as this object.
        named = self.settings.models.reference
        try:
            reference = built_in() if named is None else find_reference(named)
        except InputError:
            reference = None  # It has been moved or removed since.
        return refit(self.catalog, self.snapshot.digests, self.settings, reference, self._folder.name)

    @property
    def fitted(self) -> Fitted:
        """The files of a model of style of this release. It reads the texts only if it must fit one."""
        if self.state.model_version == MODEL_VERSION:
            return self.state.fitted(self.result.cache)
        return self.current[0].fitted

    def method(self, name: str) -> Method:
        """Gives one of the run's methods, with the run's settings and models."""
        (kind,) = chosen_methods([name])
        if kind.name not in self.methods:
            raise InputError(
                f"the run in {self.result.out} has only {', '.join(self.methods)}: choose one of those, "
                f"or run it again with --method {kind.name}"
            )
        rows = self.result.table("background")
        families, rates = np.array(rows["family"].to_pylist()), rows["probability"].to_numpy()
        background = {str(family): rates[families == family] for family in np.unique(families)}
        fitted = self.fitted if kind.gives_verdicts else self.catalog.fitted
        return kind(self.settings, Models(background, fitted))

    def style_without(self, digest: np.uint64) -> StyleModel | None:
        """Gives the model that has not seen the label of the text with these words, if the run has one."""
        (found,) = np.nonzero(self.snapshot.digests == digest)
        if not len(found):
            return None
        folds = self.snapshot.fold if self.state.model_version == MODEL_VERSION else self.current[0].fold
        return self.fitted.style(int(folds[found].min()))

    def as_reference(self, name: str) -> NamedReference:
        """Gives the model that has seen all the labels, if there were writers enough."""
        model = self.fitted.style(FOLDS) if self.has_style else None
        if not model or not model.is_tried or model.population.writers < FEWEST_WRITERS:
            raise InputError(
                f"{name} cannot be a reference: run it with no --method, on labelled texts by "
                f"{FEWEST_WRITERS} authors or more, some of whom have two works"
            )
        # An earlier release's model is fitted again, and may borrow from a reference that has changed.
        return NamedReference(
            f"The reference {name}", model, fingerprint(self.state.model, model.calibration)
        )


def find_reference(given: str | None) -> NamedReference | None:
    """Reads the result that the setting `models.reference` names, if it names one."""
    if given is None or given.lower() == NONE:
        return None
    try:
        return StoredRun(given).as_reference(given)
    except Damaged as error:
        raise InputError(f"the reference cannot be used: {error}; run its job again") from None
