"""The blocks of S3 objects that this process fetched last, since one task after another wants the same."""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress

from stylo_spark.store.entry import Entry

# It holds the whole of most texts and of small tables.
BLOCK_BYTES = 256 << 10
MOST_BLOCKS = 256

# An entry names one version, so nothing here goes stale. There is no lock, which a fork might copy held:
# each step is atomic, and a race costs only a request.
_blocks: OrderedDict[tuple[Entry, int], bytes] = OrderedDict()


def has_block_of(url: str) -> bool:
    """Tells whether the start of some version of an object is here."""
    return any(entry.url == url and not number for entry, number in list(_blocks))


def keep(entry: Entry, number: int, block: bytes) -> bytes:
    """Remembers a block in place of the one that was used longest ago, and gives it back."""
    _blocks[entry, number] = block
    with suppress(KeyError):
        _blocks.move_to_end((entry, number))
        while len(_blocks) > MOST_BLOCKS:
            _blocks.popitem(last=False)
    return block


def read_blocks(entry: Entry, start: int, stop: int, fetch: Callable[[int, int], bytes]) -> bytes:
    """Gives a range of an object, with at most one request for the blocks that are not here."""
    numbers = range(start // BLOCK_BYTES, -(-stop // BLOCK_BYTES))
    if len(numbers) > MOST_BLOCKS // 8:
        return fetch(start, stop)  # It would drive the others out.
    found = {number: _blocks.get((entry, number), b"") for number in numbers}
    if missing := [number for number in numbers if not found[number]]:
        data = fetch(missing[0] * BLOCK_BYTES, min((missing[-1] + 1) * BLOCK_BYTES, entry.size))
        for number, at in enumerate(range(0, len(data), BLOCK_BYTES), missing[0]):
            found[number] = data[at : at + BLOCK_BYTES]
    whole = b"".join([keep(entry, number, found[number]) for number in numbers])
    return whole[start % BLOCK_BYTES : stop - numbers.start * BLOCK_BYTES]
