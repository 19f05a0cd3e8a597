"""A wall clock that a test can move for chosen processes."""

import struct
import subprocess
from pathlib import Path

from tests.support.processes import program

HOUR_S = 3600


class Clock:
    def __init__(self, folder, name):
        self._file, library = folder / f"{name}.clock", folder / "clock.so"
        if not library.exists():
            source = Path(__file__).with_suffix(".c")
            subprocess.run([program("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
        self._file.touch()
        self.set(hours=0)
        self.env = {"LD_PRELOAD": str(library), "CLOCK_OFFSET_FILE": str(self._file)}
        """What a process that reads this clock needs in its environment."""

    def set(self, *, hours):
        with self._file.open("r+b") as file:
            file.write(struct.pack("q", hours * HOUR_S))
