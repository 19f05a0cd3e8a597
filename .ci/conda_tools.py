"""Installs programs that Debian lacks from conda-forge: `conda_tools.py FOLDER PACKAGE...`."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(folder, *packages):
    present = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=present)
    await rattler.install(records, folder, show_progress=False)


asyncio.run(install(Path(sys.argv[1]).resolve(), *sys.argv[2:]))
