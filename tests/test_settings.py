import re
from pathlib import Path

from crowdwatch.settings import Settings, load_settings


def test_keys_are_trimmed_and_a_blank_one_is_no_key(monkeypatch):
    monkeypatch.setenv("CROWDWATCH_API_KEY", " \n")
    monkeypatch.setenv("CROWDWATCH_SECRET_KEY", "from a file\n")
    settings = load_settings()
    assert settings.api_key is None
    assert settings.secret_key.get_secret_value() == "from a file"


def test_an_option_overrides_its_variable_only_when_given(monkeypatch):
    monkeypatch.setenv("CROWDWATCH_PORT", "9000")
    assert (load_settings(port=None).port, load_settings(port=0).port) == (9000, 0)


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[1] / "docs/configuration.md").read_text()
    listed = re.findall(r"^\| `CROWDWATCH_(\w+)`", manual, re.MULTILINE)
    assert {name.lower() for name in listed} == Settings.model_fields.keys()
