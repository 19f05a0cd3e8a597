import io
import json
import re

import pytest

from mscanet.config_file import shipped_configs
from mscanet.reproduce import ROWS
from tests.support.labelled import draw_dots, write_shanghaitech


@pytest.fixture
def shanghaitech(tmp_path):
    for part, heads in (("A", 9), ("B", 2)):
        for split in ("train_data", "test_data"):
            pictures = {f"IMG_{i}": draw_dots(i, heads=heads) for i in range(2)}
            write_shanghaitech(tmp_path / "data" / f"part_{part}" / split, pictures)
    return tmp_path / "data"


def test_every_table_and_ablation_has_its_rows():
    assert {row.table for row in ROWS} == set(range(1, 10))
    ablations = {name for name in shipped_configs() if name.startswith("paper")}
    assert {row.config for row in ROWS} == ablations - {"paper-compact"}


def test_a_smoke_run_prints_both_figures_and_is_not_repeated(shanghaitech, mscanet, tmp_path):
    command = ("reproduce", shanghaitech, "--out", tmp_path / "runs", "--smoke")
    output = mscanet(*command, "--table", 4)
    assert output.startswith("Training runs left: 1.")
    assert re.search(r"4 +paper +AB +B +2.00 +7.50 +2.00 +10.80", output)

    # Tables 2 and 5 use the same model. Two steps find nobody, so each error is the crowd's size.
    output = mscanet(*command, "--table", 2, "--table", 5)
    assert "Training" not in output
    assert re.search(r"2 +paper +AB +AB +5.50 +24.40 +6.52 +53.70", output)
    errors = json.loads((tmp_path / "runs/smoke/paper-AB/errors.json").read_text())
    assert errors["by_part"] == {"A": [-9, -9], "B": [-2, -2]}


def test_a_full_run_says_its_cost_and_waits_for_a_yes(
    shanghaitech, mscanet, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    with pytest.raises(SystemExit):
        mscanet("reproduce", shanghaitech, "--out", tmp_path / "runs", "--table", 1)
    assert re.match(
        r"Training runs left: 2\. They take 260,000 steps.* hours", capsys.readouterr().out
    )
    assert not (tmp_path / "runs").exists()
