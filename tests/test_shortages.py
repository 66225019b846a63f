"""A machine that lacks memory or space says so, and no file takes the blame."""

import errno
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import stylo_spark
from stylo_spark.corpus import Reject, read_texts
from stylo_spark.errors import Damaged, StyloError
from stylo_spark.settings import Input
from stylo_spark.store.arrays import save_arrays
from stylo_spark.store.checksums import reading
from stylo_spark.store.damage import clear_cache
from tests.corpora import library, write

LIMITED = """
import resource, sys, psutil
from stylo_spark.shortages import shortages_explained
from stylo_spark.store.arrays import load_arrays

for spare in (0, 4, 40):
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + (spare << 20), -1))
    try:
        with shortages_explained():
            load_arrays(sys.argv[1])
    except Exception as error:
        print(str(error).partition(" on ")[0], flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_a_file_that_does_not_fit_in_memory_is_not_damaged(tmp_path):
    save_arrays(url := str(tmp_path / "large.arrow"), {"zeros": np.zeros(2**28, np.uint8)}, durable=False)
    ended = subprocess.run([sys.executable, "-c", LIMITED, url], capture_output=True, text=True)
    assert ended.stdout.splitlines() == ["out of memory"] * 3, ended.stderr


def test_a_length_that_no_machine_could_serve_is_damage():
    with pytest.raises(Damaged), reading("a.arrow"):
        pa.allocate_buffer(2**60)


def test_a_whole_file_is_never_cleared_from_the_cache(tmp_path):
    stylo_spark.run(
        write(tmp_path / "corpus", library(texts=1, words=50)), tmp_path / "out", methods="kld-words"
    )
    cached = sorted(tmp_path.glob("out/cache/**/*.arrow"))
    with pytest.raises(StyloError, match="is whole"):
        clear_cache(str(tmp_path / "out"), Damaged(str(cached[0])))
    assert all(file.exists() for file in cached)


def test_a_reader_that_is_refused_a_thread_rejects_nothing(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise pa.ArrowException("Unknown error: Failed to launch worker thread")

    (file := tmp_path / "a.parquet").write_text("PAR1")
    assert isinstance(next(read_texts(str(file), Input())), Reject)
    monkeypatch.setattr("pyarrow.parquet.ParquetFile", refuse)
    with pytest.raises(MemoryError):
        next(read_texts(str(file), Input()))


def test_a_document_is_not_too_large_if_it_never_had_the_memory_that_the_setting_allows(tmp_path):
    code = """
import resource
from stylo_spark.corpus.confined import _cause_of
from stylo_spark.settings import Input
resource.setrlimit(resource.RLIMIT_DATA, (1000 << 20,) * 2)
print(*(type(_cause_of(-6, Input(max_memory_mb=mb))).__name__ for mb in (900, 1500)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Unreadable StyloError\n"


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "no space left on"),
        (RuntimeError("can't start new thread"), "out of memory on"),
    ],
)
def test_a_shortage_on_the_driver_is_one_line(tmp_path, job, monkeypatch, capsys, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr("stylo_spark.pipelines.run.ingest", fail)
    assert job(write(tmp_path / "corpus", {"a.txt": "Words."}), tmp_path / "out") == 1
    assert capsys.readouterr().err.startswith(f"stylo-spark: {message}")
