"""The manual's links lead somewhere, and its examples run."""

import re
import shlex
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from tests.support.service import ADMIN_KEY, serving

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("service/*/weights/*.md")]


def blocks(*languages, holding=""):
    """Each fenced example in these languages, with its page."""
    pattern = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        (page, text)
        for page in PAGES
        for language, text in pattern.findall(page.read_text())
        if language in languages and holding in text
    ]


def each(examples):
    return pytest.mark.parametrize(
        "text", [text for _, text in examples], ids=[page.stem for page, _ in examples]
    )


def commands(program):
    lines = [
        (page, line) for page, text in blocks("sh") for line in text.replace("\\\n", "").split("\n")
    ]
    return [(page, line) for page, line in lines if re.match(f"(uv run )?{program} ", line)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


# An example that starts with a file's name belongs to another program; tests/deploy checks those.
@each([(page, text) for page, text in blocks("json", "yaml") if not text.startswith("# ")])
def test_definitions_are_accepted(text, tmp_path, monkeypatch):
    from crowdwatch.analysis.camera import Camera
    from crowdwatch.config.site_file import load_site_file

    monkeypatch.setenv("GATE_PASSWORD", "p@ss#1")
    monkeypatch.setenv("WEBHOOK_SECRET", "whsec_" + "A" * 43 + "=")
    (path := tmp_path / "example.yaml").write_text(text)
    values = yaml.safe_load(text)
    if "extends" in values:
        assert pytest.importorskip("mscanet.config_file").load_config(str(path)).sources
    elif "cameras" in values:
        assert load_site_file(path).cameras
    else:
        assert Camera.model_validate(values).id == values["id"]


@each(blocks("csv", holding="url"))
def test_the_spreadsheet_is_accepted(text):
    from crowdwatch.config.sheet import read_sheet

    assert len(read_sheet(text)) == text.count("\n") - 1


@each(commands("crowdwatch") + commands("mscanet"))
def test_commands_and_their_options_exist(text, monkeypatch, capsys):
    words = shlex.split(text.removeprefix("uv run "), comments=True)
    if words[0] == "mscanet":
        pytest.importorskip("torch")
    monkeypatch.setattr("sys.argv", [*words, "--help"])
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    with pytest.raises(SystemExit) as stop:
        import_module(f"{words[0]}.cli").main()
    assert stop.value.code == 0, capsys.readouterr().err


@each(blocks("python", holding="Detector"))
def test_python_examples_count_a_crowd(text):
    from crowdwatch.vision.simulator import SimulatedCamera

    names = {"rgb": SimulatedCamera().frame(30)}
    exec(text, names)
    assert len(names["heads"]) == pytest.approx(90, rel=0.1)


def test_curl_examples_succeed(tmp_path, redis_url, receiver):
    from crowdwatch.vision.images import encode_jpeg
    from crowdwatch.vision.simulator import SimulatedCamera
    from tests.support.processes import program

    (tmp_path / "platform.jpg").write_bytes(encode_jpeg(SimulatedCamera().frame(30)))
    camera = next(text for page, text in blocks("json") if page.name == "api.md")
    (tmp_path / "north-gate.json").write_text(camera)
    lines = [line for _, line in commands("curl") if "/events" not in line]
    assert len(lines) >= 4
    # With no worker, nothing connects to the example's camera.
    with serving(tmp_path, command="api", redis_url=redis_url, secret_key="s" * 32) as served:
        for line in lines:
            line = re.sub(r'"url": "[^"]*"', f'"url": "{receiver.url}"', line)
            line = line.replace("http://127.0.0.1:8000", served.url).replace("$KEY", ADMIN_KEY)
            command = [program("curl"), "--fail-with-body", *shlex.split(line)[1:]]
            result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == 0, (line, result.stdout)
