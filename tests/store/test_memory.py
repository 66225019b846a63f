import numpy as np

from stylo_spark.store import memory


def test_what_was_used_longest_ago_goes_when_all_that_is_kept_is_too_much(monkeypatch):
    monkeypatch.setattr(memory, "KEPT_BYTES", 25)
    loaded = []

    def load(size):
        loaded.append(size)
        return np.zeros(size, np.uint8)

    one, other = memory.kept(load), memory.kept(lambda size: load(size))
    for function, size in [(one, 10), (other, 10), (one, 10), (one, 9), (one, 10), (other, 10)]:
        assert len(function(size)) == size
    assert loaded == [10, 10, 9, 10]
    assert one(100) is one(100)  # The last stays, however large.
