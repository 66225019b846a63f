import errno
import gzip
import os
import pickle
import subprocess
import sys
import tarfile

import pytest

from stylo_spark.corpus import find_sources, read_source
from stylo_spark.errors import InputError, StyloError
from stylo_spark.settings import Input
from stylo_spark.store import files
from stylo_spark.store.manifest import MANIFEST


def authors(result):
    texts, rejects = result
    assert not rejects
    assert len({text.doc_id for text in texts}) == len(texts)
    return {text.doc_id: text.author for text in texts}


def some(*names):
    return {name: f"The text of {name}." for name in names}


def test_two_authors_may_share_a_title_and_a_loose_file_has_no_author(write, read):
    corpus = write(some("Ash/poems.txt", "Birch/poems.txt", "Birch/1850/my_notes", "loose_file.txt"))
    assert authors(read(corpus)) == {
        "Ash/poems.txt": "Ash",
        "Birch/poems.txt": "Birch",
        "Birch/1850/my_notes": "Birch",
        "loose_file.txt": None,
    }


def test_a_flat_folder_takes_any_file_name(write, read):
    expected = {
        "Ash_A_Tale.txt": "Ash",
        "no author.TXT": None,
        "_draft.txt": None,
        "Όμηρος_Ιλιάς (1).v2": "Όμηρος",
        "...and then.txt": None,
    }
    assert authors(read(write(some(*expected)))) == expected


def test_a_name_that_is_not_utf8_gets_an_id_that_tables_can_store(write, read):
    (text,), _ = read(write({os.fsdecode(b"Zo\xeb_a.txt"): "Some words."}))
    assert text.doc_id == "Zo\\xeb_a.txt"
    assert text.source.endswith(text.doc_id)


def test_folders_of_questioned_texts_and_of_pictures_leave_a_corpus_flat(write, read):
    texts, rejects = read(write(some("Ash_a.txt", "Questioned/Birch_b.txt") | {"plates/1.png": b"\x89PNG"}))
    assert [(t.doc_id, t.author, t.questioned) for t in texts] == [
        ("Ash_a.txt", "Ash", False),
        ("questioned/Birch_b.txt", None, True),
    ]
    assert [reject.reason for reject in rejects] == ["unsupported"]


def test_questioned_files_and_folders(write, read):
    corpus, outside = write(some("Ash/a.txt")), write(some("x.txt", "more/deep/y.txt"), "outside")
    assert authors(read(corpus, [outside / "x.txt", outside / "more"])) == {
        "Ash/a.txt": "Ash",
        "questioned/x.txt": None,
        "questioned/deep/y.txt": None,
    }


def test_a_questioned_path_inside_the_corpus_is_read_once(write, read, tmp_path):
    corpus = write(some("Ash_a.txt", "Ash_b.txt", "disputed/c.txt", "questioned/d.txt"))
    (tmp_path / "link").symlink_to(corpus)
    asked = [
        tmp_path / "link/Ash_b.txt",
        corpus / "disputed/c.txt",
        corpus / "disputed",
        corpus / "questioned",
    ]
    expected = {"Ash_a.txt": "Ash"} | {f"questioned/{name}.txt": None for name in ("Ash_b", "c", "d")}
    assert authors(read(corpus, asked)) == authors(read(corpus, asked[::-1])) == expected


def test_litter_labels_and_outputs_are_passed_over(write, read):
    litter = some(
        ".DS_Store", "Ash/~$a.docx", ".git/HEAD", "Thumbs.db", "Ash/a.txt~", "_SUCCESS", "Ash/._a.txt"
    )
    others = some("labels.csv", "out/report.html", f"old/{MANIFEST}", "old/report.html")
    corpus = write(some("Ash/a.txt", "outram/b.txt") | litter | others)
    found = authors(read(corpus, exclude=[corpus / "labels.csv", corpus / "out"]))
    assert found == {"Ash/a.txt": "Ash", "outram/b.txt": "outram"}


def test_a_corpus_may_lie_inside_out_but_not_be_it(write, read, tmp_path):
    corpus = write(some("Ash_a.txt"))
    assert authors(read(corpus, exclude=[tmp_path])) == {"Ash_a.txt": "Ash"}
    with pytest.raises(InputError, match="both CORPUS and OUT"):
        read(corpus, exclude=[corpus])


def test_missing_and_empty_inputs_are_named(write, read, tmp_path):
    with pytest.raises(InputError, match=r"CORPUS .*nowhere"):
        read(tmp_path / "nowhere")
    with pytest.raises(InputError, match="no files"):
        read(write(some(".DS_Store")))
    with pytest.raises(InputError, match=r"--questioned .*nowhere"):
        read(write(some("a.txt")), [tmp_path / "nowhere"])


def test_a_link_that_loops_ends_and_a_broken_one_is_rejected(write, read):
    corpus = write(some("Ash/a.txt"))
    (corpus / "Ash/loop").symlink_to(corpus)
    (corpus / "Ash/gone.txt").symlink_to(corpus / "nowhere")
    texts, rejects = read(corpus)
    assert [text.doc_id for text in texts] == ["Ash/a.txt"]
    assert [reject.reason for reject in rejects] == ["missing"]


def test_a_fault_of_the_file_is_a_reject_and_one_of_the_store_ends_the_run(write, read, monkeypatch):
    corpus = write(some("a.txt"))

    def failing_with(error):
        def fail(url, version):
            raise error

        monkeypatch.setattr(files, "read", fail)
        return read(corpus)[1][0].reason

    assert failing_with(FileNotFoundError()) == "missing"
    assert failing_with(PermissionError()) == "forbidden"
    for error in (StyloError("throttled"), OSError(errno.EIO, "I/O error")):
        with pytest.raises(StyloError):
            failing_with(error)


def test_the_key_follows_the_content_and_the_layout(write):
    def first(corpus):
        return find_sources(str(corpus), settings=Input())[0]

    source = first(write({"Ash_a.txt": "one"}))
    assert pickle.loads(pickle.dumps(source)) == source == first(write({"Birch_b.txt": "two"}))
    edited = first(write({"Ash_a.txt": "three"}))
    nested = first(write({"Cole/c.txt": "four"}))
    assert len({source.key, edited.key, nested.key}) == 3


@pytest.mark.parametrize("wrapper", ["", "texts/"])
def test_a_zip_is_laid_out_like_a_folder(write, read, zipped, wrapper):
    members = {
        wrapper + name: text for name, text in some("Ash/a.txt", "Zoë/b.txt", "questioned/c.txt").items()
    }
    archive = write({"all.zip": zipped(members | some("__MACOSX/._a.txt"))}) / "all.zip"
    expected = {"Ash/a.txt": "Ash", "Zoë/b.txt": "Zoë", "questioned/c.txt": None}
    assert authors(read(archive)) == authors(read(archive, part_mb=1e-6)) == expected
    assert len(find_sources(str(archive), settings=Input(part_mb=1e-6))) == 3


def test_a_zip_in_an_authors_folder_is_that_authors(write, read, zipped):
    members = some("to_Birch.txt") | {"empty.txt": "", "inner.zip": zipped(some("x.txt"))}
    texts, rejects = read(write({"Ash/letters.zip": zipped(members), "Ash/cut.zip": zipped(members)[:90]}))
    assert [(text.doc_id, text.author) for text in texts] == [("Ash/letters.zip/to_Birch.txt", "Ash")]
    assert [(reject.source.partition("Ash/")[2], reject.reason) for reject in rejects] == [
        ("cut.zip", "damaged"),
        ("letters.zip/empty.txt", "empty"),
        ("letters.zip/inner.zip", "unsupported"),
    ]


def test_an_encrypted_member_is_rejected(write, read, zipped):
    data = bytearray(zipped(some("a.txt")))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    assert [reject.reason for reject in read(write({"a.zip": bytes(data)}))[1]] == ["encrypted"]


def test_a_source_that_vanishes_after_listing_is_rejected(write):
    corpus = write({"rows.jsonl": "{}"})
    (source,) = find_sources(str(corpus), settings=Input())
    (corpus / "rows.jsonl").unlink()
    assert [reject.reason for reject in read_source(source, Input())] == ["missing"]


def test_importing_loads_no_format_library():
    heavy = {"lxml", "pypdfium2", "pylatexenc", "openpyxl", "markdown_it", "boto3", "pandas"}
    script = "import sys, stylo_spark.corpus; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert heavy.isdisjoint(loaded.stdout.split())


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tgz", "a.tar.bz2", "a.tar.xz"])
def test_a_tar_is_laid_out_like_a_folder(write, read, tarred, name):
    files = some("./all/Zoë/b.txt", "./all/Ash/._a.txt", "./all/questioned/c.txt", "./all/Ash/part.tex")
    files["./all/Ash/a.tex"] = r"\input{part}"
    packed = tarred(files, {"a.tar": "", "a.tgz": "gz"}.get(name, name[6:]))
    expected = {"Ash/a.tex": "Ash", "Zoë/b.txt": "Zoë", "questioned/c.txt": None}
    assert authors(read(write({name: packed}) / name)) == expected


def test_a_file_of_rows_in_a_tar_may_be_over_the_limit_for_one_text(write, read, tarred):
    rows = "text\n" + ("word " * 10_000 + "\n") * 60
    texts, rejects = read(write({"a.tgz": tarred({"a.csv": rows}, "gz")}), max_text_mb=1)
    assert (len(texts), rejects) == (60, [])


def test_a_tar_that_is_broken_or_a_bomb_is_rejected(one, tarred):
    whole = tarred(some("a.txt", "b.txt"))
    assert one("a.tar", whole[:1024] + b"x" * 512 + whole[1536:]).reason == "damaged"
    assert one("a.tgz", gzip.compress(whole)[:60]).reason == "damaged"
    assert one("a.tgz", tarred({"a.txt": "a" * 2**21}, "gz"), max_text_mb=1).reason == "too-large"
    for kind, size, reason in [
        (tarfile.REGTYPE, 2**32, "too-large"),
        (tarfile.XHDTYPE, 2**32, "too-large"),
        (tarfile.SYMTYPE, 0, "unsupported"),
    ]:
        info = tarfile.TarInfo("a.txt")
        info.type, info.size, info.linkname = kind, size, "b.txt"
        assert one("a.tgz", gzip.compress(info.tobuf() + bytes(1024))).reason == reason


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz", "crawl"])
def test_a_web_archive_is_refused_with_advice(one, name):
    assert "extract its pages" in one(name, "WARC/1.1\r\nWARC-Type: response\r\n\r\n<p>Words.</p>").detail


STAMP = "attempt_2014-03-04-09-12-00"
DOWNLOADS = {
    "moodle": {
        "Zoë Ash_11_assignsubmission_file/a_b.txt": "Zoë Ash",
        "Zoë Ash_11_assignsubmission_onlinetext_/onlinetext.html": "Zoë Ash",
        "Tom Birch_12_assignsubmission_file_a.txt": "Tom Birch (12)",
        "Tom Birch_13_assignsubmission_file_a.txt": "Tom Birch (13)",
    },
    "one student": {"Zoë Ash_11_assignsubmission_file/a.txt": "Zoë Ash"},
    "blackboard": {
        f"Essay_1_z_ash_{STAMP}_my_mill.txt": "z_ash",
        f"Essay_1_t_ash_{STAMP}_a.txt": "t_ash",
        f"Essay_1_birch_{STAMP}_a.txt": "birch",
    },
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("download", DOWNLOADS.values(), ids=DOWNLOADS)
def test_students_are_named_in_a_courses_download(write, read, zipped, download, packed):
    files = {"week 1/all.zip": zipped(some(*download))} if packed else some(*download)
    assert sorted(authors(read(write(files))).values()) == sorted(download.values())


def test_blackboards_receipt_gives_only_what_the_student_typed(one):
    receipt = "Name: Zoë Ash (ash)\nAssignment: Essay\n\nSubmission Field:\n{}\n\nComments:\nNone.\n"
    name = f"Essay_ash_{STAMP}.txt"
    assert one(name, receipt.format("<p>Words.</p>")).text == "Words."
    assert one(name, receipt.format("There is no student submission text data.")).reason == "empty"
