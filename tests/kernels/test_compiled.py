import os
import shutil
import subprocess
import sys

from tests.nights import ROOT

KERNEL = "from kernels.compiled import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    (kernels := tmp_path / "kernels").mkdir()
    shutil.copy(ROOT / "stylo_spark/kernels/compiled.py", kernels)
    (kernels / "outer.py").write_text(KERNEL.format("from kernels.inner import inner", "outer", "inner()"))
    for value in ("1", "22"):
        (kernels / "inner.py").write_text(KERNEL.format("", "inner", value))
        command = [sys.executable, "-c", "from kernels.outer import outer; print(outer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value
    assert len(list(kernels.glob("__pycache__/outer*.nbi"))) == 1


SAVING = """
import fcntl, os, sys
from stylo_spark.kernels import locking

def is_locked():
    with open(os.path.join(os.environ["NUMBA_CACHE_DIR"], locking.LOCK), "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False

def watch(event, arguments):
    if event == "os.rename" and arguments[1].endswith((".nbi", ".nbc")):
        print(arguments[1][-3:], is_locked())

def kernel(function):
    function.__module__ = "stylo_spark.kernels.compiled"
    return compiled(function)

from stylo_spark.kernels.compiled import compiled
sys.addaudithook(watch)

@kernel
def inner():
    return 1

@kernel
def outer():
    return inner()

print(outer(), is_locked())
"""


def test_kernels_are_saved_under_a_lock_that_other_processes_see(tmp_path):
    (script := tmp_path / "saving.py").write_text(SAVING)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, script], env=variables, text=True)
    assert printed.splitlines() == ["nbi True", "nbc True"] * 2 + ["1 False"]


def test_an_install_with_nowhere_to_keep_kernels_says_so_once(tmp_path):
    (kernels := tmp_path / "kernels").mkdir()
    shutil.copy(ROOT / "stylo_spark/kernels/compiled.py", kernels)
    (kernels / "one.py").write_text(KERNEL.format("", "one", "1"))
    # Even root can make no folder where a file stands.
    (blocked := kernels / "__pycache__").touch()
    variables = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [sys.executable, "-c", "from kernels.one import one; print(one())"]
    ended = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (ended.stdout, ended.stderr.count("set NUMBA_CACHE_DIR")) == ("1\n", 1)
