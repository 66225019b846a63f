"""Follows the recipes of docs/design.md on a copy of the package."""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from tests.corpora import library, rows, write
from tests.nights import ROOT

NIGHTS = """
import sys
from stylo_spark.cli import main
for options in ([], [], ["--set", "angle.power=1"]):
    try:
        main(["run", "corpus", "--out", "out", "--method", "length-angle", "--method", "kld-words", *options])
    except SystemExit as stop:
        assert not stop.code
"""


def test_a_family_and_a_method_are_one_file_and_one_line_each(tmp_path):
    package = shutil.copytree(ROOT / "stylo_spark", tmp_path / "stylo_spark")
    page = (ROOT / "docs/design.md").read_text()
    added = re.findall(r"```python\n# stylo_spark/(\S+)\n(.*?)```", page, re.DOTALL)
    for (path, code), registry in zip(
        added, ("markers/families/__init__.py", "methods/distances/registry.py"), strict=True
    ):
        (package / path).write_text(code)
        name, module = re.findall(r"^class (\w+)", code, re.MULTILINE)[-1], path[:-3].replace("/", ".")
        listed = re.sub(
            r"(?m)^(_ALL\b.* = \[)",
            rf"from stylo_spark.{module} import {name}\n\1{name},",
            (package / registry).read_text(),
        )
        (package / registry).write_text(listed)

    texts = library(texts=3)
    write(tmp_path / "corpus", texts)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", NIGHTS], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    # Its setting reaches the fingerprint: the third night searches again, with that method alone.
    assert re.findall(r"Searching (\d+) pairs", ended.stderr) == ["288", "144"]
    assert ended.stderr.count("Nothing has changed") == 1

    def distance(text, others):
        ours, theirs = (
            np.bincount(
                [
                    min(len(word), 12)
                    for name in names
                    for word in re.findall(r"[a-z]+(?:'[a-z]+)*", texts[name])
                ],
                minlength=13,
            )
            for names in ([text], others)
        )
        return pytest.approx(1 - ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs))

    out, where = tmp_path / "out", "WHERE method = 'length-angle' AND doc_id = 'Ames/0.txt'"
    for other, found in rows(out, f"SELECT neighbour_id, distance FROM neighbours {where}"):
        assert found == distance("Ames/0.txt", [other])
    assert rows(out, f"SELECT distance FROM candidates {where} AND author = 'Ames'") == [
        (distance("Ames/0.txt", ["Ames/1.txt", "Ames/2.txt"]),)
    ]
    assert rows(out, "SELECT DISTINCT family FROM markers ORDER BY 1") == [("lengths",), ("words",)]
    assert b"The angle between" in (out / "report.html").read_bytes()


def test_no_two_classes_have_one_name():
    trees = (ast.parse(file.read_text()) for file in (ROOT / "stylo_spark").rglob("*.py"))
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1] == []


def test_every_public_function_says_what_it_does():
    trees = [ast.parse(path.read_text()) for path in (ROOT / "stylo_spark").rglob("*.py")]
    functions = [node for tree in trees for node in tree.body if isinstance(node, ast.FunctionDef)]
    assert [each.name for each in functions if each.name[0] != "_" and not ast.get_docstring(each)] == []
