"""Archives of texts, and zip as the container of EPUB, DOCX and xlsx."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, NamedTuple
from zipfile import ZipFile, ZipInfo

from stylo_spark.corpus.coursework import students
from stylo_spark.corpus.failures import encrypted, too_large
from stylo_spark.corpus.kinds import ROWS, is_litter, kind_of
from stylo_spark.corpus.layout import Place, lay_out, questioned_place
from stylo_spark.corpus.records import Source, Unreadable

_ENCRYPTED_FLAG = 1
_STORED, _DEFLATED = 0, 8


class Member(NamedTuple):
    """A file in an archive of either kind."""

    path: str
    size: int
    open: Callable[[], IO[bytes]]


def open_member(archive: ZipFile, member: ZipInfo) -> IO[bytes]:
    """Opens a file in a zip, unless it is encrypted or compressed by an unusual method."""
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise encrypted()
    # zipfile inflates the other methods without a bound on memory.
    if member.compress_type not in (_STORED, _DEFLATED):
        raise Unreadable("unsupported", "compressed by an unusual method; unpack it, or zip it with deflate")
    return archive.open(member)


def read_members(archive: ZipFile, names: Sequence[str], limit: int) -> list[bytes]:
    """Members that together make one text, and so share the limit."""
    members = [archive.getinfo(name) for name in names]
    if sum(member.file_size for member in members) > limit:
        raise too_large(limit)
    return [open_member(archive, member).read(member.file_size + 1) for member in members]


def zip_members(archive: ZipFile) -> list[Member]:
    """Lists the files that may hold texts, by path."""
    members = (
        Member(path_of(each), each.file_size, partial(open_member, archive, each))
        for each in archive.infolist()
    )
    files = (each for each in members if not each.path.endswith("/") and not is_litter(each.path))
    return sorted(files, key=lambda each: each.path)


def place_members(paths: Sequence[str], archive: Source) -> list[Place]:
    """Lays out an archive like a folder. One that lies in an author's folder is all that author's."""
    named = students(paths)
    by_students = [named.get(path) for path in paths]
    inner = [path.partition("/")[2] for path in paths]
    one_folder = all(inner) and len({path.partition("/")[0] for path in paths}) == 1
    # Zipping a folder wraps it in its own name, which beside other archives may be an author's.
    wrapped = one_folder and (not archive.name or any("/" in path for path in inner))
    if wrapped and not paths[0].lower().startswith("questioned/"):
        paths = inner
    prefix = archive.name and archive.name + "/"
    if archive.questioned:
        return [Place(prefix + path, None, True) if prefix else questioned_place(path) for path in paths]
    return [
        place
        if place.questioned
        else Place(
            prefix + place.doc_id,
            student or (None if kind_of(place.doc_id) in ROWS else archive.author or place.author),
            False,
        )
        for place, student in zip(lay_out(paths), by_students, strict=True)
    ]


def path_of(member: ZipInfo) -> str:
    """Gives a member's tidied path, read as UTF-8 if it is that, whatever the zip says."""
    name = member.filename
    if not member.flag_bits & 0x800 and not name.isascii():
        # macOS and Linux write UTF-8 names without the flag that says so.
        utf8 = name.encode("cp437", "replace").decode("utf-8", "replace")
        name = name if "\ufffd" in utf8 else utf8
    return tidy_path(name)


def tidy_path(name: str) -> str:
    """Returns a member's name as a relative path with forward slashes."""
    return name.replace("\\", "/").removeprefix("./").lstrip("/")
