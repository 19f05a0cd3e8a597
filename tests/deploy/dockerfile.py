"""Follows the Dockerfile without a container engine, with a folder in place of `/`."""

import json
import os
import re
import shlex
import shutil
from string import Template

from tests.deploy.installs import PYTHON, ROOT, folder_of, network_settings, run
from tests.support.processes import program


def instructions(target):
    """The (word, rest) pairs of a target, after those of the stages that it is built on."""
    stages = {}
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
        word, _, rest = line.partition(" ")
        if word == "FROM":
            parent, _, name = rest.split()
            steps = stages[name] = list(stages.get(parent, [(word, parent)]))
        elif word.isupper():
            steps.append((word, rest.strip()))
    return stages[target]


def copy_context(folder):
    """What .dockerignore lets in. It must shut everything out, and then name what is needed."""
    first, *allowed, last = re.findall(r"^[^#\n].*", (ROOT / ".dockerignore").read_text(), re.M)
    assert (first, last) == ("*", "**/__pycache__")
    for path in (path for line in allowed for path in ROOT.glob(line.removeprefix("!"))):
        _copy(path, folder / path.relative_to(ROOT))


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, target, ignore=ignore, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


class Image:
    """The result of a target's steps, all but the one that installs Debian's packages."""

    def __init__(self, target, folder):
        self.root, self._context = folder / "root", folder / "context"
        copy_context(self._context)
        uv, base = program("uv"), self.root / "usr/local"
        run(uv, "venv", "--seed", "--python", PYTHON, base)
        self.environment = {"PATH": f"{base}/bin:/usr/bin:/bin"}
        # To stay quick: link from this machine's cache, and leave compiling to the first import.
        self._building = network_settings() | {
            "UV_CACHE_DIR": run(uv, "cache", "dir").strip(),
            "UV_LINK_MODE": "hardlink",
            "UV_COMPILE_BYTECODE": "0",
        }
        self.workdir, self.uid = self.root, 0
        for word, rest in instructions(target):
            self._follow(word, rest)
        self.environment["PYTHONPYCACHEPREFIX"] = str(folder_of(self.uid, folder / "bytecode"))

    def inside(self, text):
        return re.sub(r"(?<![\w/])/app\b", f"{self.root}/app", text)

    def _follow(self, word, rest):
        match word:
            case "ENV":
                for name, value in (pair.split("=", 1) for pair in shlex.split(rest)):
                    value = Template(self.inside(value)).substitute(self.environment)
                    self.environment[name] = value
            case "WORKDIR":
                self.workdir = self.root / rest.lstrip("/")
                self.workdir.mkdir(parents=True)
            case "COPY":
                *sources, target = rest.split()
                for source in (self._context / name for name in sources):
                    _copy(source, self.workdir / target / ("" if source.is_dir() else source.name))
            case "RUN" if not rest.startswith("apt-get"):
                script = self.inside(re.sub(r"^--mount=type=cache\S+", "", rest))
                building = self.environment | self._building | {"HOME": os.fspath(self.root)}
                run("sh", "-c", script, cwd=self.workdir, env=building)
            case "USER":
                self.uid = int(rest.partition(":")[0])
            case "ENTRYPOINT":
                self.entrypoint = json.loads(rest)
            case "HEALTHCHECK":
                self.healthcheck = json.loads(self.inside(rest.partition("CMD")[2]))
            case _:
                assert word in ("FROM", "RUN", "EXPOSE", "CMD"), f"cannot follow {word}"
