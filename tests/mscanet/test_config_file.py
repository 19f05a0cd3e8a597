import pytest

from crowdwatch.errors import InputError
from mscanet.config_file import load_config


def test_a_missing_base_names_the_file_that_extends_it(tmp_path):
    (tmp_path / "site.yaml").write_text("extends: base.yaml")
    (tmp_path / "base.yaml").write_text("extends: slin")
    with pytest.raises(InputError, match=r"base\.yaml, extends: slin is neither"):
        load_config(str(tmp_path / "site.yaml"))
