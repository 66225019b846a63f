"""Authorship attribution for whole archives. docs/python.md describes these functions."""

from importlib import import_module
from typing import TYPE_CHECKING

from stylo_spark.errors import InputError, StyloError

if TYPE_CHECKING:
    from stylo_spark.pipelines.attribute import Attributor, Verdict
    from stylo_spark.pipelines.coauthors import coauthors
    from stylo_spark.pipelines.evaluate import evaluate
    from stylo_spark.pipelines.export import export
    from stylo_spark.pipelines.hands import hands
    from stylo_spark.pipelines.run import run
    from stylo_spark.pipelines.verify import verify
    from stylo_spark.saved.verifier import Verification, Verifier
    from stylo_spark.store.results import Result

__version__ = "0.6.1"
__all__ = [
    "Attributor",
    "InputError",
    "Result",
    "StyloError",
    "Verdict",
    "Verification",
    "Verifier",
    "coauthors",
    "evaluate",
    "export",
    "hands",
    "run",
    "verify",
]

_MODULES = {
    "Attributor": "pipelines.attribute",
    "Verdict": "pipelines.attribute",
    "coauthors": "pipelines.coauthors",
    "evaluate": "pipelines.evaluate",
    "export": "pipelines.export",
    "hands": "pipelines.hands",
    "run": "pipelines.run",
    "Verification": "saved.verifier",
    "Verifier": "saved.verifier",
    "verify": "pipelines.verify",
    "Result": "store.results",
}


def __getattr__(name: str) -> object:
    # On first use, so that commands which need no models do not wait for numba.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
