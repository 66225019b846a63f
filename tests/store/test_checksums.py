"""No change to a stored file may change what is read from it unnoticed."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest

from stylo_spark.errors import Damaged
from stylo_spark.store.arrays import load_arrays, load_table, save_arrays, save_table
from stylo_spark.store.parquet import SEAL, TableWriter, read_parts, verify_part

ARRAYS = {
    "words.counts": np.arange(12).reshape(3, 4),
    "tokens": pa.array(["of", "", "thé"]),
    "none": np.zeros(0),
}
TABLE = pa.table(
    {
        "key": pa.array([b"ab", None, b"cd"], pa.binary(2)),
        "name": ["x", None, "yz"],
        "flag": [True, False, None],
    }
)


def listed(url):
    return {name: (array.tolist(), len(array)) for name, array in load_arrays(url).items()}


@pytest.mark.parametrize(
    ("save", "value", "load"), [(save_arrays, ARRAYS, listed), (save_table, TABLE, load_table)]
)
def test_any_flipped_bit_or_cut_is_noticed_or_harmless(tmp_path, save, value, load):
    save(url := str(file := tmp_path / "a.arrow"), value)
    whole, expected, noticed = file.read_bytes(), load(url), 0
    flipped = [whole[:i] + bytes([whole[i] ^ 1 << i % 7]) + whole[i + 1 :] for i in range(len(whole))]
    for data in [*flipped, b"", whole[:-1], whole[:100]]:
        file.write_bytes(data)
        try:
            assert load(url) == expected
        except Damaged:
            noticed += 1
    assert noticed > 300
    file.unlink()
    with pytest.raises(Damaged, match="missing"):
        load(url)


def test_a_flipped_bit_anywhere_in_a_tables_file_is_noticed_but_in_the_seals_name(tmp_path):
    rows = {"source": ["a", "crc32=00000000"], "reason": ["empty", "binary"], "detail": ["x", None]}
    TableWriter(str(tmp_path), "run").write("rejects", 0, rows)
    (file,) = tmp_path.glob("tables/rejects/*/*")
    verify_part(url := str(file), whole := file.read_bytes())
    assert read_parts("rejects", [url]).to_pydict() == rows
    passed = []
    for i in range(len(whole)):
        with suppress(Damaged):
            verify_part(url, whole[:i] + bytes([whole[i] ^ 1 << i % 7]) + whole[i + 1 :])
            passed.append(i)
    name = whole.rindex(SEAL)
    assert set(passed) <= set(range(name - 4, name + len(SEAL) + 2))
