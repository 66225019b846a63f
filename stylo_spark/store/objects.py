"""Nested dataclasses as named arrays, so that a stored model is data and never a pickle."""

import json
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from stylo_spark.store.arrays import Arrays

Kind = TypeVar("Kind")


def flatten(value: Any, name: str) -> Arrays:
    """Names each array by its path from `name`. A dictionary's keys may have no dot."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {
            path: array
            for key, part in value.items()
            for path, array in flatten(part, f"{name}.{key}").items()
        }
    if isinstance(value, np.ndarray | pa.Array):
        return {name: value}
    return {name: pa.array([value.model_dump_json() if isinstance(value, BaseModel) else json.dumps(value)])}


def restore(kind: type[Kind], arrays: Arrays, name: str) -> Kind:
    """Undoes `flatten`, guided by the type annotations."""
    return _restored(kind, arrays, name)


def _restored(kind: Any, arrays: Arrays, name: str) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(*(_restored(hints[field.name], arrays, f"{name}.{field.name}") for field in fields(kind)))
    if get_origin(kind) is dict:
        keys = (path[len(name) + 1 :].partition(".")[0] for path in arrays if path.startswith(f"{name}."))
        return {key: _restored(get_args(kind)[1], arrays, f"{name}.{key}") for key in dict.fromkeys(keys)}
    if kind in (bool, int, float, str):
        return json.loads(arrays[name][0].as_py())
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind.model_validate_json(arrays[name][0].as_py())
    return arrays[name]
