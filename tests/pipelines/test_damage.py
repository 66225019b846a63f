"""A run rebuilds whatever it can derive, and `check` names what is wrong."""

import json
import shutil
from pathlib import Path

import pytest

import stylo_spark
from stylo_spark.cli import main
from stylo_spark.store.damage import check
from tests.corpora import SMALL_SETTINGS, library, prose, tables, write
from tests.nights import COMPARED


def run(corpus, out):
    stylo_spark.run(corpus, out, methods=["whitened", "kld-words"], settings=SMALL_SETTINGS)
    return tables(out, COMPARED)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    return folder, run(write(folder / "corpus", library(words=500)), folder / "out")


def flip(file):
    data = bytearray(file.read_bytes())
    for place in range(len(data) // 3, len(data) * 2 // 3, 50):
        data[place] ^= 1
    file.write_bytes(data)


def cut(file):
    file.write_bytes(file.read_bytes()[:100])


def another_number(file):
    file.write_text(file.read_text().replace('"texts": 20', '"texts": 28'))


def delete(file):
    file.unlink()


SHARD = "cache/counts/*/*[0-9a-f].arrow"
CASES = {
    "counts": {SHARD: flip},
    "shard and model": {SHARD: delete, "cache/models/*.space-0.arrow": delete},
    "indexes": {"cache/counts/*/*.index.arrow": cut, "cache/reads/*/*": cut},
    "lists and verdicts": {"runs/*/files/lists-*": flip, "tables/verdicts/*/part-*": delete},
    "snapshot and documents": {"runs/*/files/texts.arrow": cut, "tables/documents/*/part-*": flip},
    "runs": {"tables/runs/*/part-*": cut},
    "record": {"runs/*/run.json": another_number},
}


@pytest.mark.parametrize("case", CASES)
def test_damage_is_found_and_the_next_run_mends_it(first, tmp_path, case, capsys, caplog):
    folder, expected = first
    out, spoilt = shutil.copytree(folder / "out", tmp_path / "out"), []
    for pattern, spoil in CASES[case].items():
        spoil(file := min(out.glob(pattern)))
        spoilt.append(str(file.relative_to(out)))
    with pytest.raises(SystemExit, match="1"):
        main(["check", str(out), "--format", "json"])
    assert sorted(fault["file"] for fault in json.loads(capsys.readouterr().out)) == sorted(spoilt)

    assert run(folder / "corpus", out) == expected
    assert " is missing" in caplog.text or " is damaged" in caplog.text
    assert check(str(out))[1] == []


def test_damaged_tags_are_made_again_and_a_damaged_result_stops_no_other_command(first, tmp_path):
    folder, expected = first
    out = shutil.copytree(folder / "out", tmp_path / "out")
    joint = write(tmp_path, {"joint.txt": prose("Ames", 9) + "\n" + prose("Brook", 9)}) / "joint.txt"

    def coauthors():
        options = {"methods": "chain", "authors": "Ames,Brook", "settings": {"paragraphs.fits": 5}}
        return stylo_spark.coauthors(folder / "corpus", out, questioned=joint, **options)

    paragraphs = coauthors().table("paragraphs")
    flip(min(out.glob("cache/tagwords/*/*[0-9a-f].arrow")))
    assert len(check(str(out))[1]) == 1
    result = coauthors()
    assert result.table("paragraphs") == paragraphs
    delete(Path(result.parts["documents"][0]))
    assert run(folder / "corpus", out) == expected
    assert [fault.remedy for fault in check(str(out))[1]] == ["run `coauthors` again"]
    assert coauthors().table("paragraphs") == paragraphs
