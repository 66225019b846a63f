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
