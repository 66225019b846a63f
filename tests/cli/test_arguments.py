import re
import tomllib

import pytest

from stylo_spark.cli import main
from stylo_spark.cli.options import overrides_of
from stylo_spark.configuration import KEYS, read_settings
from tests.corpora import write


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run corpus", "--out"),
        ("run corpus --out out --colour", "--colour"),
        ("run nowhere --out out", "nowhere"),
        ("run corpus --out out --set kld.muu=3", "did you mean 'kld.mu'"),
        ("run corpus --out out --set top=3", "did you mean 'search.top'"),
        ("run corpus --out out --set kld.mu=-1", "kld.mu = '-1'"),
        ("run corpus --out out --set kld.mu", "KEY=VALUE"),
        ("run corpus --out out --method whitend", "did you mean 'whitened'"),
        ("run corpus --out out --config corpus/A_one.txt", "not valid TOML"),
        ("run corpus --out out --labels missing.csv", "missing.csv"),
        ("run corpus --out out --set markers.function_words=missing.txt", "missing.txt"),
        ("attribute corpus/A_one.txt --from out", "holds no result"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write(tmp_path, {"corpus/A_one.txt": "Some words."}))
    with pytest.raises(SystemExit) as stop:
        main(arguments.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert stop.value.code == 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_settings_file_however_it_was_saved(tmp_path, encoding):
    text = '# Réglages\r\n\r\n[KLD]\r\n  Mu = 500\r\n[verdicts]\r\nauthors = ["Brontë"]\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    settings = read_settings(
        str(tmp_path / "mine.toml"), overrides_of(["search.top = 3", "methods=burrows, whitened"])
    )
    assert (settings.kld["mu"], settings.verdicts.authors, settings.search.top) == (500, ("Brontë",), 3)
    assert settings.methods == ("burrows", "whitened")


def test_the_shipped_settings_load_and_the_manual_has_every_key(pytestconfig):
    root = pytestconfig.rootpath
    loaded = {file.stem: read_settings(str(file)) for file in (root / "conf").glob("*.toml")}
    assert loaded["default"] == read_settings()
    assert loaded["paper"].kld["smooth_query"]
    uncommented = re.sub(r"(?m)^# (?=\w+ = )", "", (root / "conf/default.toml").read_text())
    listed = tomllib.loads(uncommented)
    assert {
        f"{a}.{b}" if b else a for a, v in listed.items() for b in (v if isinstance(v, dict) else [""])
    } == set(KEYS)
    manual = (root / "docs/settings.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in manual] == []
