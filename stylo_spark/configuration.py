"""Settings from a TOML file and from overrides, the methods' own settings included."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, get_origin

from pydantic import BaseModel, ValidationError

from stylo_spark.corpus import read_plain_text
from stylo_spark.errors import InputError, did_you_mean
from stylo_spark.methods.distances.registry import METHODS
from stylo_spark.settings import Section, Settings


def _fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _fields(type(field.default), f"{name}.")
        else:
            yield prefix + name, field.annotation


_OPTIONS = [(method.section, method.Options) for method in METHODS.values() if method.section]
_OWN_KEYS = dict(_fields(Settings))
KEYS = _OWN_KEYS | {key: kind for name, options in _OPTIONS for key, kind in _fields(options, f"{name}.")}


def read_settings(config: str | None = None, *overrides: Mapping[str, Any]) -> Settings:
    """Merges a settings file and overrides. Later ones win; keys are dotted or nested; values may be text."""
    try:
        values = dict(_flatten(tomllib.loads(read_plain_text(config) if config else "")))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{config} is not valid TOML: {error}") from None
    values |= {key: _parse(key, value) for given in overrides for key, value in _flatten(given)}
    for key in values.keys() - KEYS.keys():
        in_a_section = [known for known in KEYS if known.endswith("." + key.rpartition(".")[2])]
        raise InputError(f"unknown setting {key!r}{did_you_mean(key, in_a_section or KEYS)}")

    nested: dict[str, Any] = {}
    for key in values.keys() & _OWN_KEYS.keys():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = values[key]
    for section, options in _OPTIONS:
        given = {name: values[key] for name in options.model_fields if (key := f"{section}.{name}") in values}
        nested[section] = nested.get(section, {}) | _validated(options, given, f"{section}.").model_dump()
    return _validated(Settings, nested)


def changed_settings(settings: Mapping[str, Any]) -> list[str]:
    """Lists the dumped settings that are not the defaults, each as --set takes it."""
    usual = dict(_flatten(read_settings().model_dump(mode="json")))
    changed = {key: value for key, value in _flatten(settings) if key in KEYS and value != usual[key]}
    return [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in changed.items()]


def _validated(kind: type[Section], values: Mapping[str, Any], prefix: str = "") -> Any:
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        raise InputError(f"setting {prefix}{key} = {first['input']!r}: {first['msg']}") from None


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield (prefix + key).strip().lower(), value


def _parse(key: str, value: Any) -> Any:
    """A shell strips TOML's quotes, so bare values go to pydantic as text, and lists may be A,B."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, str):
        return value
    if (value := value.strip()).startswith(("[", '"', "'")):
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(f"value = {value}")["value"]
    return split_names(value.strip("[]")) if get_origin(KEYS.get(key)) is tuple else value


def split_names(names: str) -> tuple[str, ...]:
    """Semicolons separate names that have commas in them."""
    return tuple(name.strip() for name in names.split(";" if ";" in names else ",") if name.strip())
