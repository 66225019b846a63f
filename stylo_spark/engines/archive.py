"""The package as a zip, for Spark to unpack into a folder that is on the executors' path.

Unlike a zip on the path, that lets them use what numba has compiled here, if their processors are alike.
"""

import zipfile
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def write_archive(folder: str, edition: str) -> str:
    """Writes the zip, and returns it as Spark takes it: with the name under which it is unpacked."""
    path = Path(folder, archive_name(edition))
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in PACKAGE.rglob("*"):
            if "__pycache__" not in file.parts[-2:] or file.suffix in (".nbi", ".nbc"):
                archive.write(file, file.relative_to(PACKAGE))
    return f"{path}#{PACKAGE.name}"


def archive_name(edition: str) -> str:
    """Names the zip. Spark knows a file by its name alone, and takes no second one under that name."""
    return f"{PACKAGE.name}-{edition}.zip"
