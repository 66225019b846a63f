"""What every stage is given."""

from dataclasses import dataclass

from stylo_spark.engines.engine import Engine
from stylo_spark.markers.lexicon import Lexicon
from stylo_spark.settings import Settings
from stylo_spark.stages.references import NamedReference, built_in
from stylo_spark.store.cache import Cache
from stylo_spark.store.runs import Run


@dataclass(frozen=True)
class Job:
    """It stays on the driver. Tasks get only the parts that they need."""

    engine: Engine
    run: Run
    cache: Cache
    settings: Settings
    lexicon: Lexicon
    named: NamedReference | None = None  # the one that the setting `models.reference` names

    @property
    def reference(self) -> NamedReference | None:
        """The reference that was named, or else the built-in one, unless the setting says none."""
        return built_in() if self.settings.models.reference is None else self.named
