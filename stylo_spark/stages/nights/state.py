"""What a run records for those who come after it: which models it used, and its own files."""

from pydantic import BaseModel

from stylo_spark.stages.fitted import Fitted
from stylo_spark.store import files

StoredLists = list[tuple[int, int]]  # a method's files of neighbours: each one's number, and its queries


class RunState(BaseModel):
    """The `state` of a run's record."""

    model: str | None = None  # the beginning of the fitted models' paths in the cache
    training: str = "training"  # the one of those files that lists what they were fitted to
    recipe: str | None = None  # a fingerprint of the code and settings that fitted them
    model_version: int | None = None
    basis: str | None = None  # a fingerprint of the texts and settings behind the answers
    folds: tuple[int, ...] = ()  # that have a model of style
    borrowed: bool = False  # whether its markers are a reference's
    shard_authors: int = 0  # in each file of the authors' sums, if there are authors
    # By method.
    versions: dict[str, str] = {}
    lists: dict[str, StoredLists] = {}

    def fitted(self, cache: str) -> Fitted:
        """Locates the run's models in the cache."""
        return Fitted(files.join(cache, str(self.model)), self.folds)
