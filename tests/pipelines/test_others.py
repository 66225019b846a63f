"""`verify --others`: one suspect, and a few texts by other people."""

import json
from dataclasses import replace

import numpy as np
import pytest

import stylo_spark
from stylo_spark import InputError, Verifier
from tests import modern
from tests.corpora import prose, write
from tests.pipelines.test_verify import command

GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπθρστυωάχέζ")
OTHERS = [prose(f"Writer {n}", 0, 800) for n in range(10)]
KNOWN = [prose("Ames", n, 800) for n in range(3)]


@pytest.mark.parametrize("script", [{}, GREEK], ids=["latin", "greek"])
def test_a_few_others_tell_the_author_from_strangers_in_any_language(script):
    others, known = ([text.translate(script) for text in texts] for texts in (OTHERS, KNOWN))
    verifier = Verifier(others=others)
    own, *strangers = (
        verifier.verify(prose(name, "q", 800).translate(script), known) for name in ("Ames", "Brook", "Cole")
    )
    assert own.same_author and 1 < own.log10_lr < np.log10(10 * 9) and own.others_like_known == []
    assert all(each.log10_lr < 0.3 and each.score < own.known_score_low for each in strangers)
    assert own.evidence_for and "the 10 who were given" in own.conclusion


def test_fewer_others_support_less_and_under_five_are_refused():
    few, more = (Verifier(others=OTHERS[:n]).verify(prose("Ames", "q", 800), KNOWN).log10_lr for n in (5, 10))
    assert 0.3 < few < np.log10(5 * 4) and few < more
    with pytest.raises(InputError, match="has 4 writers with 100 words or more, and needs 5"):
        Verifier(others=[*OTHERS[:4], OTHERS[0], "Too short."])


def test_texts_under_one_label_are_one_writers(tmp_path):
    write(tmp_path, {f"{'ab'[n % 2]}/{n}.txt": text for n, text in enumerate(OTHERS)})
    with pytest.raises(InputError, match=r"has 2 writers.*one subfolder"):
        Verifier(others=tmp_path)


def test_neither_order_nor_copies_of_the_case_nor_another_language_change_the_answer():
    asked = prose("Ames", "q", 800)
    more = [*OTHERS[::-1], asked, KNOWN[0], OTHERS[0].translate(GREEK)]
    found, plain = (Verifier(others=each).verify(asked, KNOWN) for each in (more, OTHERS))
    assert sorted(found.others_passed_over) == ["text 11", "text 12", "text 13"]
    assert replace(found, others_passed_over=[]) == plain


def test_others_of_another_language_or_kind_are_declined():
    verifier = Verifier(others=OTHERS)
    for asked, known in ((KNOWN[0].translate(GREEK), KNOWN[1].translate(GREEK)), modern.TEXTS[:2]):
        found = verifier.verify(asked, known)
        assert found.log10_lr is None and found.reason.startswith("unlike the others")
    assert verifier.verify("", KNOWN).reason.startswith("too short")


def test_the_command_takes_a_whole_class_and_points_out_the_suspects_own_text(tmp_path, capsys):
    texts = {f"class/{n}.txt": text for n, text in enumerate(OTHERS)} | {
        "class/stray.txt": prose("Ames", 7, 800)
    }
    write(tmp_path, texts | {f"class/ames/{n}.txt": text for n, text in enumerate(KNOWN)})
    write(tmp_path, {"class/essay.txt": prose("Ames", "q", 800), "class/scan.pdf": "no PDF"})
    asked, known, others = (tmp_path / "class" / name for name in ("essay.txt", "ames", ""))
    status, output = command(capsys, asked, "--known", known, "--others", others, "--format", "json")
    (found,) = json.loads(output.out)
    assert status == 0 and found["others_like_known"] == ["stray.txt"] and "11 writers" in found["reference"]
    assert "stray.txt reads like the known author" in output.err and "scan.pdf" in output.err
    with pytest.raises(InputError, match="one of the case's own texts"):
        stylo_spark.verify(asked, known, others=known)


def test_the_advice_for_a_declined_case_leads_with_others():
    reason = Verifier().verify(*modern.TEXTS[:2]).reason
    assert reason.index("--others") < reason.index("--reference")
