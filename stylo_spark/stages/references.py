"""A reference as a job holds it, and the built-in one for English."""

from functools import cache
from importlib.resources import files as package_files
from typing import NamedTuple

from stylo_spark.methods.style.model import StyleModel
from stylo_spark.store.arrays import parse_arrays
from stylo_spark.store.fingerprints import fingerprint
from stylo_spark.store.objects import restore

BUILT_IN, BUILT_IN_AUTHORS = "style/data/english.arrow", "style/data/english_authors.txt"
NONE = "none"  # as the setting `models.reference` has it


class NamedReference(NamedTuple):
    """The model of other writers' style."""

    name: str  # for messages
    model: StyleModel
    version: str  # changes whenever the model does


@cache
def built_in() -> NamedReference:
    """Reads the reference that ships in the package."""
    data = (package_files("stylo_spark.methods") / BUILT_IN).read_bytes()
    model = restore(StyleModel, parse_arrays(data, BUILT_IN), "model")
    return NamedReference("The built-in reference", model, fingerprint(model.calibration))
