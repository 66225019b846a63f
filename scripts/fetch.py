"""Installs conda-forge packages into a folder, on a machine that has no conda.

python scripts/fetch.py FOLDER SPEC...
"""

import asyncio
import os
import sys

import rattler


async def fetch(folder: str, *specs: str) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(*sys.argv[1:]))
    os._exit(0)  # The installer's threads can crash an interpreter that shuts down in the usual way.
