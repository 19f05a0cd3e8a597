"""Installs of crowdwatch outside the checkout, which any user can run."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
IS_ROOT = os.getuid() == 0
# Root's own Python may lie in a home folder that others cannot read.
PYTHON = "/usr/bin/python3" if IS_ROOT else sys.executable


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def as_user(uid):
    """Options for `subprocess`. Only root can become another user, and others need not."""
    return {"user": uid, "group": uid, "extra_groups": []} if IS_ROOT else {}


def folder_of(uid, path):
    path.mkdir(parents=True, exist_ok=True)
    if IS_ROOT:
        os.chown(path, uid, uid)
    return path


def network_settings():
    """What a clean environment must keep to reach this machine's package indexes."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("SSL_CERT_", "PIP_", "UV_HTTP_", "UV_DEFAULT_INDEX"))
        or name.lower().endswith("_proxy")
    }
