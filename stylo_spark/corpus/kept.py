"""The cells of a row that `input.keep_columns` names, as JSON."""

import json
from collections.abc import Iterable
from datetime import date, time
from decimal import Decimal
from math import isinf, isnan
from typing import Any

from stylo_spark.corpus.records import Unreadable


def kept_json(names: Iterable[str], values: Iterable[Any]) -> str | None:
    """Makes a JSON object of the cells that are not empty, or gives None if all are."""
    try:
        cells = zip(names, map(_plain, values), strict=True)
        kept = {name: value for name, value in cells if value not in (None, "")}
        # JSON can spell half a surrogate pair, which no table can store.
        return json.dumps(kept, ensure_ascii=False).encode(errors="replace").decode() if kept else None
    except RecursionError:
        raise Unreadable("bad-row", "a kept column is nested too deeply; flatten it") from None


def _plain(value: Any) -> Any:
    match value:
        case None | int():
            return value
        case float():
            return None if isnan(value) else str(value) if isinf(value) else value
        case Decimal():
            return f"{value:f}"  # As a number, most readers would round it.
        case date() | time():
            return value.isoformat()
        case bytes():
            try:
                return value.decode()
            except UnicodeDecodeError:
                return value.hex()
        case dict() | [tuple(), *_]:  # Arrow gives a map as a list of pairs.
            return {str(_plain(key)): _plain(each) for key, each in dict(value).items()}
        case list():
            return list(map(_plain, value))
    return str(value).strip()
