import pytest

from stylo_spark.cli import main
from stylo_spark.cli.demo import sotu_addresses
from tests.corpora import rows


def test_the_demo_reveals_mostly_right_answers(reports, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["demo", "--out", str(tmp_path)])
    revealed = capsys.readouterr().out.partition("revealed")[2].splitlines()
    assert sum(line.endswith(" right") for line in revealed) >= 7
    assert sum(line.endswith(" wrong") for line in revealed) <= 2
    assert rows(tmp_path, "SELECT count(*) > 200 FROM verdicts") == [(True,)]
    president = {row["id"]: row["author"] for row in sotu_addresses()}
    groups = rows(tmp_path, "SELECT list(doc_id) FROM clusters GROUP BY cluster")
    assert {len({president[text] for text in group}) for (group,) in groups} == {1}
    corpus = tmp_path / "stylo-demo-addresses.jsonl"
    assert corpus.exists() and f"stylo-spark run {corpus} " in (tmp_path / "report.html").read_text()
