"""What a run records for those who come after it: which models it used, and its own files."""

from pydantic import BaseModel

from stylo_spark.methods.models import Fitted
from stylo_spark.methods.verdicts.calibration import Calibration
from stylo_spark.store import files

SNAPSHOT_FILE, AUTHORS_FILE = "texts.arrow", "authors.arrow"

StoredLists = list[tuple[int, int]]  # a method's files of neighbours: each one's number, and its queries


class RunState(BaseModel):
    """The `state` of a run's record."""

    model: str | None = None  # the beginning of the fitted models' paths in the cache
    training: str = "training"  # the one of those files that lists what they were fitted to
    recipe: str | None = None  # a fingerprint of the code and settings that fitted them
    model_version: int | None = None
    basis: str | None = None  # a fingerprint of the texts and settings behind the answers
    views: tuple[str, ...] = ()
    calibration: Calibration | None = None  # for questioned texts
    # By method.
    versions: dict[str, str] = {}
    lists: dict[str, StoredLists] = {}

    def fitted(self, cache: str) -> Fitted:
        return Fitted(files.join(cache, str(self.model)), self.views)
