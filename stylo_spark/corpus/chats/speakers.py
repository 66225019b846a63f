"""From a chat's messages to texts that each have one speaker."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stylo_spark.corpus.authors import author_key
from stylo_spark.corpus.decoding import mend_encoding, unix_lines
from stylo_spark.corpus.links import without_links
from stylo_spark.corpus.posts import post_words
from stylo_spark.corpus.records import storable

# Five times the shortest text that gets a verdict, and small enough that a speaker has several.
TEXT_WORDS = 500


class Message(NamedTuple):
    account: str  # The app's id for the speaker, or else the name.
    name: str | None
    text: str


def speakers_texts(messages: Iterable[Message]) -> Iterator[tuple[str, int, str]]:
    """Yields each speaker's name with their texts, numbered. New messages change only the last text."""
    names: dict[str, str] = {}
    said: dict[str, list[str]] = defaultdict(list)
    for account, name, text in messages:
        if name:
            names[account] = name
        if words := without_links(post_words(_mended(text))).strip():
            said[account].append(words)
    names = {account: _mended(name).strip() for account, name in names.items()}
    uses = Counter(map(author_key, names.values()))
    for account, own in said.items():
        name = names.get(account) or storable(account)
        speaker = name if uses[author_key(name)] <= 1 or name == account else f"{name} ({storable(account)})"
        for number, group in enumerate(_joined(own), 1):
            yield speaker, number, "\n\n".join(group)


def _mended(text: str) -> str:
    """JSON can spell half a surrogate pair, and Meta's exports are doubly encoded."""
    return mend_encoding(unix_lines(text.encode(errors="replace").decode()))


def _joined(messages: list[str]) -> list[list[str]]:
    groups: list[list[str]] = []
    words = TEXT_WORDS
    for message in messages:
        if words >= TEXT_WORDS:
            groups.append([])
            words = 0
        groups[-1].append(message)
        words += len(message.split())
    if words < TEXT_WORDS and len(groups) > 1:
        groups[-2:] = [groups[-2] + groups[-1]]
    return groups
