"""How many requests reading and listing take, and which of them go side by side."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylo_spark.corpus import Text, find_sources, read_sources
from stylo_spark.settings import Input
from stylo_spark.store import blocks, files, s3_client
from stylo_spark.store.entry import Entry
from tests.nights import put
from tests.store.test_s3 import BLOB

PAGE = 4


def meeting(parties, wanted):
    """A script that holds the first wanted requests until that many are under way at once."""
    barrier, turns = threading.Barrier(parties, timeout=60), iter(range(parties))

    def script(method, path, _):
        if wanted(path) and next(turns, None) is not None:
            barrier.wait()

    return script, barrier


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 100)).map(sorted), max_size=20), st.integers())
def test_blocks_give_any_range_in_at_most_one_request(ranges, version):
    entry, asked = Entry("s3://bucket/a", "a", 100, str(version), 0), []

    def fetch(start, stop):
        asked.append(start)
        assert start < stop <= 100
        return BLOB[start:stop]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", 3)
        patch.setattr(blocks, "MOST_BLOCKS", 24)
        for start, stop in ranges:
            asked.clear()
            assert blocks.read_blocks(entry, start, stop, fetch) == BLOB[start:stop]
            assert len(asked) <= 1


@pytest.mark.parametrize("size", [0, 1000, len(BLOB)])
def test_a_process_fetches_each_version_once(s3, s3_proxy, size):
    url = files.join(s3.bucket(), "a")
    for content in (BLOB[:size], BLOB[:size][::-1]):
        files.write(url, content)
        s3_proxy.forget()
        for _ in range(3):
            with files.open_file(url) as file:
                assert file.read() == content
        assert not size or s3_proxy.moved.total() == size


def test_a_small_file_opens_in_one_request(s3, s3_proxy):
    files.write(url := files.join(s3.bucket(), "a"), b"x")
    s3_proxy.forget()
    assert (files.open_file(url).read(), s3_proxy.requests.total()) == (b"x", 1)


@pytest.mark.parametrize("above", ["", "all/texts/"])
def test_a_long_listing_is_divided_and_has_every_object_once(s3, s3_proxy, above):
    bucket, authors = s3.bucket(), ["a", "a-b", "a b", "ab", "é", "%41", *(f"w{n}" for n in range(30))]
    names = [f"{above}{author}/{name}" for author in authors for name in ("1", "in/2")]
    names += ["loose", f"{above}w1x", f"{above}a.txt"]
    put(f"{bucket}/corpus", dict.fromkeys(names, "x"))
    put(f"{bucket}/corpus2", {"a/1": "x"})
    s3_client.client().meta.events.register(
        "provide-client-params.s3.ListObjectsV2", lambda params, **_: params.update(MaxKeys=PAGE)
    )
    s3_proxy.script, barrier = meeting(
        3, lambda path: "/w" in path.replace("%2F", "/") and "token" not in path
    )
    assert [entry.path for entry in files.walk(f"{bucket}/corpus")] == sorted(names)
    assert not barrier.broken


def test_small_documents_are_fetched_side_by_side_and_once(s3, s3_proxy):
    corpus = s3.bucket()
    texts = {
        "a.eml": "From: a@example.org\n\nOne.",
        "b.md": "Two.",
        "c.jsonl": '{"text": "Three."}',
        "d.txt": "Forbidden.",
        "e.png": "Never fetched.",
    }
    put(corpus, texts)
    sources = find_sources(corpus, settings=Input())
    s3_proxy.forget()
    wait, barrier = meeting(4, bool)
    s3_proxy.script = lambda *request: wait(*request) or ("deny" if "d.txt" in request[1] else None)
    found = [each for _, items in read_sources(sources, Input()) for each in items]
    said = [each.text if isinstance(each, Text) else each.reason for each in found]
    assert said == ["One.", "Two.", "Three.", "forbidden", "unsupported"]
    assert (s3_proxy.requests.total(), barrier.broken) == (4, False)
