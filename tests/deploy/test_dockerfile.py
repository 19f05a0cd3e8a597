"""The CUDA target and the build context. test_stack.py builds the CPU target and runs it."""

import os
import platform
import re
import subprocess
import sys

import pytest

from tests.deploy.dockerfile import Image, copy_context, instructions
from tests.deploy.installs import ROOT, as_user, run
from tests.support.processes import program
from tests.support.service import serving

pytestmark = pytest.mark.timeout(900)

IN_THE_BASE_IMAGE = re.compile(
    r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|util|gcc_s|stdc\+\+|z))\.so.*"
)
DRIVER = "libcuda.so.1"
# For TensorRT and GPUDirect storage, which the image does not use.
UNUSED = re.compile(r"tensorrt|rdma")


@pytest.fixture(scope="module")
def cuda(public):
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the CUDA target is for Linux on x86-64")
    return Image("cuda", public)


def test_every_library_is_in_the_image_or_comes_with_the_driver(cuda):
    libraries = [
        p for p in (cuda.root / "app/venv").rglob("*.so*") if re.search(r"\.so[.\d]*$", p.name)
    ]
    libraries = [path for path in libraries if not UNUSED.search(path.name)]
    report = run(program("readelf"), "--dynamic", *libraries)
    needed = set(re.findall(r"Shared library: \[(.+)\]", report))
    assert {"libcudart.so.13", "libcublas.so.13", "libcudnn_graph.so.9"} <= needed
    missing = needed - {path.name for path in libraries}
    assert {name for name in missing if not IN_THE_BASE_IMAGE.fullmatch(name)} == {DRIVER}


def test_the_preload_finds_what_the_cuda_provider_needs(cuda):
    script = "import onnxruntime as o; o.preload_dlls(); print(open('/proc/self/maps').read())"
    loaded = run("python", "-c", script, env=cuda.environment, cwd="/", **as_user(cuda.uid))
    provider = next(cuda.root.rglob("libonnxruntime_providers_cuda.so"))
    needed = re.findall(r"\[(libcu.+)\]", run(program("readelf"), "--dynamic", provider))
    for name in {*needed, "libcudnn.so.9"} - {DRIVER}:
        assert re.search(rf"{cuda.root}/\S+/{name}", loaded), name


def test_the_cuda_target_asks_for_nvdec_and_refuses_to_count_without_a_gpu(cuda):
    assert "video" in cuda.environment["NVIDIA_DRIVER_CAPABILITIES"].split(",")
    done = subprocess.run(
        [*cuda.entrypoint, "api", "--host", "127.0.0.1", "--port", "0"],
        env=cuda.environment
        | {f"CROWDWATCH_{name}_KEY": "a key for this test alone" for name in ("API", "SECRET")}
        | {"CROWDWATCH_REDIS_URL": f"unix://{cuda.root}/none", "CUDA_VISIBLE_DEVICES": ""},
        cwd=cuda.workdir,
        capture_output=True,
        text=True,
        timeout=180,
        **as_user(cuda.uid),
    )
    assert done.returncode == 1
    assert "no NVIDIA GPU" in done.stderr


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_target_is_locked_checked_and_not_root(target):
    steps = instructions(target)
    assert steps[-1] == ("USER", "10001:10001")
    assert "HEALTHCHECK" in dict(steps)
    syncs = [rest for word, rest in steps if word == "RUN" and "uv sync" in rest]
    assert syncs
    assert all("--locked --no-dev" in rest for rest in syncs)


def test_the_context_holds_the_source_and_nothing_of_the_site(tmp_path):
    copy_context(tmp_path)
    names = {path.name for path in tmp_path.iterdir() if not path.name.startswith("LICENSE")}
    assert names == {"README.md", "deploy", "model", "pyproject.toml", "service", "uv.lock"}


def test_the_health_check_follows_tls(tmp_path):
    pem = tmp_path / "site.pem"
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=site.example"
    pem.write_text(run(program("openssl"), *options.split(), "-keyout", "-"))

    with serving(tmp_path, tls_pem=pem, verify=False) as served:
        given = {"CROWDWATCH_PORT": str(served.api.base_url.port), "CROWDWATCH_TLS_PEM": str(pem)}
        check = [sys.executable, ROOT / "deploy/healthcheck.py"]
        assert subprocess.run(check, env=os.environ | given).returncode == 0
