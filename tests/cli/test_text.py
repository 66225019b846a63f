import os
import subprocess
import sys

import pytest

from stylo_spark.cli import main


def text(*arguments):
    with pytest.raises(SystemExit) as exit:
        main(["text", *map(str, arguments)])
    return exit.value.code


def test_prints_exactly_the_text_in_any_locale(tmp_path):
    path = tmp_path / "a.html"
    path.write_text("<p>Café</p><p>學而</p>", encoding="utf-16")
    command = [sys.executable, "-m", "stylo_spark", "text", str(path)]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout) == (0, "Café\n\n學而".encode())


def test_rows_are_parted_by_form_feeds_and_rejects_go_to_stderr(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("id,body\n1,One.\n2,\n3,Three.\n")
    assert text(path, "--set", "input.text_column=body") == 0
    out, err = capsys.readouterr()
    assert out == "One.\n\f\nThree."
    assert "line 3" in err


def test_a_notice_goes_to_stderr(tmp_path, capsys):
    (tmp_path / "a.html").write_text("<nav>Home Shop Help</nav><p>One.</p>")
    assert text(tmp_path / "a.html") == 0
    out, err = capsys.readouterr()
    assert out == "One." and "only 1 of about 4 words" in err


@pytest.mark.parametrize(("name", "cause"), [("empty.txt", "no content"), ("absent.txt", "does not exist")])
def test_an_unusable_file_is_one_line_and_status_2(tmp_path, capsys, name, cause):
    (tmp_path / "empty.txt").touch()
    assert text(tmp_path / name) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert name in err and cause in err and err.count("\n") == 1


def test_look_alikes_are_folded_and_the_file_is_named(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("Th\u0435 mi\u200bll")
    assert text(tmp_path / "a.txt") == 0
    out, err = capsys.readouterr()
    assert out == "The mill" and "a.txt: " in err and "look-alike" in err
