import io
import json
import re

import pytest

from mscanet.config_file import load_config, shipped_configs
from mscanet.reproduce import ROWS, Reproduction
from mscanet.training.history import Entry
from mscanet.training.run import CHECKPOINT, Record
from tests.support.labelled import draw_dots, write_shanghaitech


@pytest.fixture
def shanghaitech(tmp_path):
    """Its parts are named in the two ways in which it is published."""
    for part, heads in (("A_final", 9), ("B", 2)):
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


def test_the_cost_leaves_out_the_steps_that_are_done(shanghaitech, tmp_path):
    work = Reproduction(ROWS[:1], shanghaitech, tmp_path, smoke=False)
    whole, run = work.cost(), tmp_path / "paper-A"
    record = Record(
        config=load_config("paper"), pictures={}, entries=[Entry(step=97_500, losses={})]
    )
    run.mkdir()
    (run / "history.json").write_text(record.model_dump_json())
    (run / CHECKPOINT).touch()
    left = work.cost()
    assert (left.steps, left.petaflop) == (32_500, pytest.approx(whole.petaflop / 4))


def test_a_missing_part_is_named_before_any_work(shanghaitech, mscanet, tmp_path):
    (shanghaitech / "part_B").rename(tmp_path / "elsewhere")
    with pytest.raises(SystemExit, match="holds no part_B or part_B_final"):
        mscanet("reproduce", shanghaitech, "--out", tmp_path / "runs", "--table", 3)
