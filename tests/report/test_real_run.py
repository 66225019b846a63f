import shlex

import pytest

from stylo_spark.cli import main
from stylo_spark.report import write_report
from stylo_spark.store.tables import SCHEMAS
from tests.corpora import SMALL, library, prose, tables, write
from tests.report.browsing import opened, saved
from tests.report.outputs import Page


def test_a_run_writes_a_page_that_agrees_with_its_metrics(reports, tmp_path, capsys):
    texts = library() | {
        "Ames/mislabelled.txt": prose("Brook", "stray"),
        "Eames/only.txt": prose("Eames", 0),
        "questioned/letter.txt": prose("Cole", "letter"),
    }
    corpus, out = write(tmp_path / "corpus", texts), tmp_path / "out"
    with pytest.raises(SystemExit) as stopped:
        main(["run", str(corpus), "--out", str(out), "--method", "whitened", *SMALL])
    assert stopped.value.code == 0
    assert f"{out}/report.html" in capsys.readouterr().out

    written, page = (out / "report.html").read_bytes(), Page(out)
    assert written == page.bytes
    assert page.data["answers"]["rows"][0][:3:2] == ["questioned/letter.txt", "Cole"]
    accuracy = page.data["accuracy"]
    cells = accuracy["confusion"]["cells"]
    assert accuracy["confusion"]["authors"] == ["Ames", "Brook", "Cole", "Dunn"]
    assert sum(n for *_, n in cells) == accuracy["tested"] == 21
    assert sum(n for truth, guess, n in cells if truth == guess) / 21 == pytest.approx(
        accuracy["right"], abs=1e-4
    )
    assert ["Ames", "Brook", 1] in cells
    assert len(page.data["styles"]["ids"]) == len(texts)


def test_the_pages_own_command_gives_equal_tables(job, browser, tmp_path, monkeypatch):
    texts = library(texts=3, words=600)
    labels = "path,author\n" + "".join(f"{path},Dr {path[0]}\n" for path in texts)
    write(tmp_path / "it's mine", texts)
    write(tmp_path, {"labels.csv": labels, "letter.txt": prose("Cole", "letter"), "names.txt": "she\n"})
    monkeypatch.chdir(tmp_path)
    options = "--labels labels.csv --questioned letter.txt --authors 'Dr A,Dr C' --closed --method whitened"
    settings = "--set markers.exclude=names.txt --set seed=7 --set verdicts.threshold=0.6"
    assert job("it's mine", "first", *shlex.split(f"{options} {settings}")) == 0

    with opened(browser, write_report("first")) as page:
        assert "the settings give a relative path: names.txt" in page.inner_text("#repeat")
        assert "was given with --closed, and is not a finding" in page.inner_text("#verdict")
        (tmp_path / "run.toml").write_bytes(saved(page, page.get_by_text("Save run.toml")))
        program, *arguments = shlex.split(page.locator("#repeat pre").first.inner_text())
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert (program, stopped.value.code) == ("stylo-spark", 0)
    first, again = (tables(out, SCHEMAS.keys() - {"runs"}) for out in ("first", "OUT"))
    assert len(first["verdicts"]) == 13 and first == again
