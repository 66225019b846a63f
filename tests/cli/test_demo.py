import pytest

from stylo_spark.cli import main
from tests.corpora import rows


def test_the_demo_reveals_mostly_right_answers(reports, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["demo", "--out", str(tmp_path)])
    revealed = capsys.readouterr().out.partition("revealed")[2].splitlines()
    assert sum(line.endswith(" right") for line in revealed) >= 7
    assert sum(line.endswith(" wrong") for line in revealed) <= 2
    assert rows(tmp_path, "SELECT count(*) > 200 FROM verdicts") == [(True,)]
    named = "SELECT count(DISTINCT best_author) FROM clusters JOIN verdicts USING (doc_id) GROUP BY cluster"
    assert set(rows(tmp_path, named)) == {(1,)}
    corpus = tmp_path / "stylo-demo-addresses.jsonl"
    assert corpus.exists() and f"stylo-spark run {corpus} " in (tmp_path / "report.html").read_text()
