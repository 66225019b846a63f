from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from stylo_spark.store.arrays import load_arrays, save_arrays
from stylo_spark.store.objects import flatten, restore


class Options(BaseModel):
    weights: dict[str, float]


@dataclass
class Part:
    matrix: np.ndarray
    names: pa.Array


@dataclass
class Whole:
    flag: bool
    count: int
    share: float
    title: str
    options: Options
    part: Part
    parts: dict[str, Part]  # Its name starts as the last one's does.


def plain(part):
    return part.matrix.dtype, part.matrix.shape, part.matrix.tolist(), part.names.to_pylist()


parts = st.builds(
    lambda shape, kind, names: Part(
        np.arange(np.prod(shape)).reshape(shape).astype(kind), pa.array(names, pa.string())
    ),
    st.sampled_from([(0,), (3,), (2, 3), (4, 0), (2, 0, 3), (2, 1, 3)]),
    st.sampled_from([np.int8, np.uint64, np.float32, np.float64]),
    st.lists(st.text(), max_size=3),
)
numbers = st.floats(allow_nan=False, allow_infinity=False)
keys = st.sampled_from(["words", "word", "by words", "λ", "0"])
options = st.builds(Options, weights=st.dictionaries(st.text(), numbers, max_size=3))
wholes = st.builds(
    Whole, st.booleans(), st.integers(), numbers, st.text(), options, parts, st.dictionaries(keys, parts)
)


@settings(max_examples=30)
@given(wholes, st.booleans())
def test_an_object_comes_back_from_a_file_as_it_was(tmp_path_factory, whole, durable):
    url = str(tmp_path_factory.mktemp("objects") / "whole.arrow")
    neighbour = flatten({"other": whole.part}, "model2.parts")
    save_arrays(url, flatten(whole, "model") | neighbour, durable)
    found = restore(Whole, load_arrays(url), "model")
    for name in ("flag", "count", "share", "title", "options"):
        assert repr(getattr(found, name)) == repr(getattr(whole, name))
    assert plain(found.part) == plain(whole.part)
    # The order of a model's blocks matters.
    assert list(found.parts) == list(whole.parts)
    assert list(map(plain, found.parts.values())) == list(map(plain, whole.parts.values()))
