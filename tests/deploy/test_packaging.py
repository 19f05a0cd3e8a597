"""A wheel and an install from git work outside the checkout, for any user."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest

from crowdwatch.vision.images import encode_jpeg
from crowdwatch.vision.simulator import SimulatedCamera
from tests.deploy.installs import PYTHON, ROOT, as_user, folder_of, network_settings, run
from tests.support.processes import program, running, wait_for

pytestmark = pytest.mark.timeout(900)

NOBODY = 65534


def wheel(folder):
    run(program("uv"), "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a new repository that holds the working tree, less what git ignores."""
    run(program("git"), "init", "--bare", folder)
    git = ["git", "--git-dir", folder, "--work-tree", ROOT, "-c", "core.compression=0"]
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Test")
    return f"git+file://{folder}"


@pytest.fixture(scope="module")
def installs(public):
    made = {}
    for source in (wheel, git_url):
        made[source] = venv = public / source.__name__
        run(program("uv"), "venv", "--python", PYTHON, venv)
        requirement = source(public / f"{source.__name__}-source")
        run(program("uv"), "pip", "install", "--python", venv, requirement, cwd=public)
    return made


@pytest.fixture(scope="module")
def picture(public):
    path = public / "crowd.jpg"
    path.write_bytes(encode_jpeg(SimulatedCamera().frame(35.0)))
    return path


def shell(public, venv, uid, *more_path):
    """`subprocess` options for a user with an empty home and only these folders on PATH."""
    home = folder_of(uid, Path(tempfile.mkdtemp(dir=public)))
    path = os.pathsep.join(map(str, [venv / "bin", *more_path]))
    return {"cwd": home, "env": network_settings() | {"HOME": str(home), "PATH": path}} | as_user(
        uid
    )


@contextlib.contextmanager
def serve(options, log):
    """With no settings at all, but for a free port."""
    with (
        log.open("w") as output,
        running(["crowdwatch", "serve", "--port", 0], stdout=output, stderr=output, **options) as p,
    ):

        def started():
            assert p.poll() is None, log.read_text()
            return re.search(r"running at (\S+)\n.*key is in (\S+)\n", log.read_text(), re.S)

        url, key_file = wait_for(started, 300, "serve to start").groups()
        assert Path(key_file).is_relative_to(options["cwd"])
        headers = {"Authorization": f"Bearer {Path(key_file).read_text().strip()}"}
        with httpx.Client(base_url=url, headers=headers, timeout=60) as api:
            yield api
    assert p.returncode == 0, log.read_text()


@pytest.mark.parametrize("source", [wheel, git_url])
@pytest.mark.parametrize("uid", [os.getuid(), NOBODY], ids=["installer", "not root"])
def test_count_and_serve_run(installs, public, picture, tmp_path, source, uid):
    options = shell(public, installs[source], uid, Path(program("redis-server")).parent)
    counted = json.loads(run("crowdwatch", "count", "--json", picture, **options))
    assert counted["count"] == len(counted["points"]) > 20

    with serve(options, tmp_path / "log") as api:
        assert api.post("/count", content=picture.read_bytes()).json()["count"] == counted["count"]
        assert api.get("/readyz").status_code == 200
        for page in ("/", "/docs"):
            linked = re.findall(r'(?:src|href)="(/?[\w./-]+\.\w+)"', api.get(page).text)
            assert any(name.endswith(".js") for name in linked)
            assert {api.get(name).status_code for name in linked} == {200}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_holds_every_file_and_no_torch(installs, source):
    packages = next(installs[source].glob("lib/*/site-packages"))
    assert not list(packages.glob("torch*"))
    for folder in (ROOT / "service", ROOT / "model"):
        files = (p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
        assert [p for p in files if not (packages / p.relative_to(folder)).exists()] == []


def test_training_without_its_extra_says_what_to_install(installs, public):
    options = shell(public, installs[wheel], NOBODY)
    done = subprocess.run(["mscanet", "finetune", "."], capture_output=True, text=True, **options)
    assert done.returncode != 0
    assert "[train]" in done.stderr
    assert "Traceback" not in done.stderr


def test_serve_downloads_a_store_once_when_none_is_installed(installs, public, tmp_path):
    options, log = shell(public, installs[wheel], NOBODY), tmp_path / "log"
    with serve(options, log) as api:
        assert api.post("/cameras", json={"id": "a", "url": "simulated://demo"}).status_code == 201
    assert "downloading" in log.read_text()

    with serve(options, log) as api:
        wait_for(lambda: api.get("/cameras/a/reading").json()["status"] == "ok", 120)
    assert "downloading" not in log.read_text()
