"""Students' names in the downloads of Moodle and Blackboard. Canvas's is a flat folder."""

import re
from collections import defaultdict
from collections.abc import Sequence

from stylo_spark.corpus.records import Unreadable

_MOODLE = re.compile(r"(?P<folder>(?:[^/]*/)*?)(?P<name>[^/]+?)_(?P<id>\d+)_assignsubmission_")
_ATTEMPT = r"_[^\W\d_]+_\d{4}(?:-\d\d){5}"
_BLACKBOARD = re.compile(rf"(?:[^/]*/)*?([^/]+?_[^/]+?){_ATTEMPT}[_.]")
_RECEIPT = re.compile(rf"{_ATTEMPT}\.txt$")
_TYPED = re.compile(r"^Submission Field:\n(?!There is no student)(.*?)(?:^Comments:$|\Z)", re.M | re.S)


def students(paths: Sequence[str]) -> dict[str, str]:
    """Returns the student of each path that has one."""
    return _from_moodle(paths) | _from_blackboard(paths)


def _from_moodle(paths: Sequence[str]) -> dict[str, str]:
    found = [each for path in paths if "_assignsubmission_" in path and (each := _MOODLE.match(path))]
    ids = defaultdict(set)
    for each in found:
        ids[each["folder"], each["name"]].add(each["id"])
    namesakes = {name for name, numbers in ids.items() if len(numbers) > 1}
    # A student has another id in each assignment, so where most have several, assignments were put together.
    if 2 * len(namesakes) > len(ids):
        namesakes.clear()
    return {
        each.string: f"{each['name']} ({each['id']})"
        if each.group("folder", "name") in namesakes
        else each["name"]
        for each in found
    }


def _from_blackboard(paths: Sequence[str]) -> dict[str, str]:
    """A name is TITLE_USER, and either may hold underscores. The title is what students have in common."""
    stems = {path: each[1] for path in paths if path.count("-") >= 5 and (each := _BLACKBOARD.match(path))}
    endings = defaultdict(set)
    for stem in stems.values():
        for title in _titles(stem):
            endings[title].add(stem.rpartition("_")[2])
    return {
        path: stem.removeprefix(
            next((each for each in _titles(stem) if len(endings[each]) > 1), _titles(stem)[0])
        )
        for path, stem in stems.items()
    }


def _titles(stem: str) -> list[str]:
    return [stem[: mark.end()] for mark in re.finditer("_", stem)][::-1]


def is_receipt(path: str) -> bool:
    """Tells whether a file is the note that Blackboard writes for each attempt."""
    return path.endswith(".txt") and bool(_RECEIPT.search(path))


def typed_answer(receipt: str) -> str:
    """Returns what the student typed in place of a file."""
    if not (typed := _TYPED.search(receipt)):
        raise Unreadable("empty", "Blackboard's receipt, with no text by the student; it can be removed")
    return typed[1].strip()
