import io
import tarfile
import zipfile

import pytest

from stylo_spark.corpus import Reject, find_sources, read_source, read_texts
from stylo_spark.settings import Input


@pytest.fixture
def write(tmp_path):
    """Writes {path: text or bytes} below a folder, and returns the folder."""

    def write(files, folder="corpus"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / folder

    return write


@pytest.fixture
def read():
    """The texts and the rejects of a corpus."""

    def read(corpus, questioned=(), exclude=(), **settings):
        settings = Input(**settings)
        sources = find_sources(
            str(corpus), [*map(str, questioned)], exclude=[*map(str, exclude)], settings=settings
        )
        items = [item for source in sources for item in read_source(source, settings)]
        return [i for i in items if not isinstance(i, Reject)], [i for i in items if isinstance(i, Reject)]

    return read


@pytest.fixture
def one(write):
    """The Text or the Reject of one file."""

    def one(name, content, **settings):
        (item,) = read_texts(str(write({name: content}) / name), Input(**settings))
        return item

    return one


@pytest.fixture
def zipped():
    def zipped(files):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    return zipped


@pytest.fixture
def tarred():
    def tarred(files, compression=""):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
            for name, content in files.items():
                info = tarfile.TarInfo(name)
                info.size = len(content.encode())
                archive.addfile(info, io.BytesIO(content.encode()))
        return buffer.getvalue()

    return tarred
