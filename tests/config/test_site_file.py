import json

import jsonschema
import pytest
import yaml

from crowdwatch.config.site_file import SiteFile, load_site_file, site_file_schema
from crowdwatch.errors import InputError

SITE = """\
version: 1
cameras:
  - &gate
    id: gate
    url: rtsp://camera.example/1
    password: ${GATE_PASSWORD}
    fps: 0.5
    zones:
      - id: all
        default_rules: false
        rules: [{metric: count, warning: 40}]
  - <<: *gate
    id: hall
webhooks:
  - url: https://receiver.example/${HOOK_PATH}
"""
PASSWORD = "hunter2: #${x}'\""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE_PASSWORD", PASSWORD)
    monkeypatch.setenv("HOOK_PATH", "abc")

    def load(text):
        (tmp_path / "site.yaml").write_bytes(text.encode())
        return load_site_file(tmp_path / "site.yaml")

    return load


@pytest.mark.parametrize(
    "text",
    [
        SITE,
        "\ufeff" + SITE.replace("\n", "\r\n"),
        "# Title\n---\n" + SITE.replace("\n", "  \n\n"),
        json.dumps(yaml.safe_load(SITE), indent="\t"),
    ],
)
def test_a_file_as_people_save_it(load, text):
    site = load(text)
    assert [(c.id, c.fps, c.secrets()["password"]) for c in site.cameras] == [
        ("gate", 0.5, PASSWORD),
        ("hall", 0.5, PASSWORD),
    ]
    zone = site.cameras[1].zones[0]
    assert (zone.default_rules, zone.rules[0].warning) == (False, 40)
    assert site.webhooks[0].url.get_secret_value() == "https://receiver.example/abc"


def test_the_schema_accepts_a_good_file_and_refuses_a_misspelt_one():
    validator = jsonschema.Draft202012Validator(site_file_schema())
    validator.validate(yaml.safe_load(SITE))
    assert not validator.is_valid(yaml.safe_load(SITE.replace("fps", "fsp")))


@pytest.mark.parametrize("typed", ["0123", "1e3", "no", "12:30", "2027-01-02", "1_000", "a$b"])
def test_a_value_stays_as_it_was_typed(load, typed):
    assert load(SITE.replace("${GATE_PASSWORD}", typed)).cameras[0].secrets()["password"] == typed


def test_a_doubled_dollar_is_not_a_variable(load):
    site = load(SITE.replace("${GATE", "$${GATE"))
    assert site.cameras[0].secrets()["password"] == "${GATE_PASSWORD}"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("fps: 0.5", "fps: fast", "line 7: cameras.0.fps"),
        ("fps: 0.5", "id: again", "line 7: id is given twice"),
        ("warning: 40", "hold_s: 1", "line 11: .*needs warning"),
        ("id: hall", "id: gate", "line 2: cameras: the id gate is used 2 times"),
        ("version: 1", "version: 2", "line 1: version: .*upgrade"),
        ("HOOK_PATH", "UNSET", "line 15: the environment variable UNSET is not set"),
        ("https://receiver", "ftp://hunter2", "line 15: webhooks.0.url"),
        ("${GATE_PASSWORD}", "@hunter2", "line 6"),
        ("${GATE_PASSWORD}", "*hunter2", "line 6"),
        ("${GATE_PASSWORD}", "!hunter2", "line 6: put quotes"),
        ("${GATE_PASSWORD}", "#hunter2", "line 6: password has no value"),
        ("${GATE_PASSWORD}", "&hunter2", "line 6: password has no value"),
        ("${GATE_PASSWORD}", '"hunter2', "starts on line 6"),
        ("${GATE_PASSWORD}", "hunter2\x07", "line 6"),
        ("${GATE_PASSWORD}", "&loop [*loop]", "line 6: with its aliases"),
        pytest.param("${GATE_PASSWORD}", "[" * 100_000, "line 6: .*nest", id="deep"),
        pytest.param(SITE, "# nothing", "is empty", id="empty"),
    ],
)
def test_an_error_names_the_line_and_no_secret(load, old, new, cause):
    with pytest.raises(InputError, match=cause) as error:
        load(SITE.replace(old, new))
    assert "hunter2" not in str(error.value) and "\n" not in str(error.value)


def test_aliases_cannot_blow_a_small_file_up(load):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 10)}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="with its aliases"):
        load("\n".join(["k0: &k0 x", *levels]))


def test_video_files_are_found_beside_the_file_or_from_the_command_line(
    load, tmp_path, monkeypatch
):
    (clip := tmp_path / "clip.mp4").touch()
    site = load("cameras: [{id: a, url: clip.mp4}]\nwebhooks:")
    monkeypatch.chdir(tmp_path)
    cameras = site.with_sources(["clip.mp4"]).cameras
    assert [(c.id, c.url) for c in cameras] == [("a", str(clip)), ("camera-1", str(clip))]
    with pytest.raises(InputError, match="neither a file nor"):
        SiteFile().with_sources(["missing.mp4"])
