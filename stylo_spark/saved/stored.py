"""A committed run's texts and methods, for working with them again without an engine."""

from functools import cached_property

import numpy as np

from stylo_spark.errors import InputError
from stylo_spark.methods.distances.method import Method
from stylo_spark.methods.distances.registry import METHODS, chosen_methods
from stylo_spark.methods.models import MODEL_VERSION, Models
from stylo_spark.saved.newcomers import StoredCorpus
from stylo_spark.settings import Settings
from stylo_spark.stages.catalog import Catalog
from stylo_spark.stages.nights.state import RunState
from stylo_spark.store.results import committed


class StoredRun:
    def __init__(self, out: str) -> None:
        result = committed(out, "run") or committed(out, "evaluate")
        if not result:
            raise InputError(f"{out} holds no result of `run` or `evaluate`: give the --out of one")
        self.result, self.state = result, RunState(**result.state)
        if (self.state.model_version or 1) > MODEL_VERSION:
            raise InputError(f"a later release made the models in {out}: use that one, or run the job again")
        self.fitted, self._settings = self.state.fitted(result.cache), Settings(**result.settings)
        self.methods = [name for name in METHODS if name in self.state.versions]  # the most trusted first

    @cached_property
    def catalog(self) -> Catalog:
        return StoredCorpus(self.result, self.fitted, self._settings.leaks).catalog

    def method(self, name: str) -> Method:
        (kind,) = chosen_methods([name])
        if kind.name not in self.methods:
            raise InputError(
                f"the run in {self.result.out} has only {', '.join(self.methods)}: choose one of those, "
                f"or run it again with --method {kind.name}"
            )
        rows = self.result.table("background")
        families, rates = np.array(rows["family"].to_pylist()), rows["probability"].to_numpy()
        background = {str(family): rates[families == family] for family in np.unique(families)}
        return kind(self._settings, Models(background, self.fitted, {}))
