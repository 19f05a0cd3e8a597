import json
import subprocess
import sys

import pytest
import torch
import yaml
from safetensors.torch import load_file

from crowdwatch import Detector
from crowdwatch.errors import InputError
from crowdwatch.vision.images import read_image
from crowdwatch.vision.model_file import TRAINABLE_WEIGHTS
from mscanet.config_file import load_config
from mscanet.training.trainer import Trainer
from mscanet.weights import load_weights
from tests.support.labelled import write_dots
from tests.support.processes import free_port, running, wait_for

TINY = {
    "extends": "slim",
    "network": {"backbone": "test_efficientnet", "stages": [1, 2, 3], "width": 16, "context": []},
    "crops": {"size_px": 64},
    "serving": {"name": "tiny", "min_pixels": 0},
    "sources": [{"name": "dots", "path": "dots", "validation_share": 0.3}],
    "pretrained": False,
    "steps": 10,
    "batch_size": 4,
    "frozen_norm_share": 0.5,
    "optimiser": {"warmup_steps": 2},
    "checkpoint_steps": 3,
    "validation_steps": 100,
}

KEEP_EACH_RANKS_STATE = """
from safetensors.torch import save_file
from mscanet.cli import main
from mscanet.training.run import Run

def finish_and_keep(run, finish=Run.finish):
    finish(run)
    state = {name: value.contiguous() for name, value in run.trainer.state().items()}
    save_file(state, f"{run.folder}-{run.trainer.cluster.rank}")

Run.finish = finish_and_keep
main()
"""


@pytest.fixture
def command(tmp_path):
    """The arguments of `mscanet` for a tiny run in the folder `out`."""
    write_dots(tmp_path / "dots")

    def arguments(out, **changes):
        (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY | changes))
        return ["train", tmp_path / "tiny.yaml", "--data", tmp_path, "--out", tmp_path / out]

    return arguments


def assert_same_checkpoint(first, second):
    first, second = (load_file(folder / "checkpoint.safetensors") for folder in (first, second))
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_a_killed_run_resumes_exactly(command, mscanet, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    arguments = command("killed", steps=18)
    with running([sys.executable, "-m", "mscanet", *arguments]) as process:
        checkpoint = tmp_path / "killed" / "checkpoint.safetensors"
        wait_for(lambda: checkpoint.exists() or process.poll() is not None, 200)
        process.kill()
    stopped_at = load_weights(checkpoint).info.steps
    assert 0 < stopped_at < 18
    assert f"from step {stopped_at} to 18" in mscanet(*arguments)
    output = mscanet(*command("whole", steps=18))
    assert_same_checkpoint(tmp_path / "killed", tmp_path / "whole")

    whole = tmp_path / "whole"
    assert "dots: MAE" in output
    info = Detector(whole / "model.onnx").info
    assert (info.name, info.steps, info.training_data) == ("tiny", 18, ("dots",))
    assert load_weights(whole / "weights.safetensors").info == info
    assert read_image(whole / "curves.png").std() > 0
    assert load_config(str(whole / "config.yaml")) == load_config(str(arguments[1]))
    assert "from step 18 to 18" in mscanet(*arguments)
    with pytest.raises(SystemExit, match="differs in seed"):
        mscanet(*command("whole", steps=18, seed=5))


def test_resuming_is_exact_on_and_after_the_step_that_fixes_batchnorm(
    command, mscanet, tmp_path, monkeypatch
):
    settings = {"steps": 8, "checkpoint_steps": 2}
    mscanet(*command("whole", **settings))
    step, stops = Trainer.step, [5, 7]

    def failing(trainer, crops, steps):
        if stops and trainer.done == stops[0]:
            raise InputError(f"stopped at {stops.pop(0)}")
        return step(trainer, crops, steps)

    monkeypatch.setattr(Trainer, "step", failing)
    for _ in range(2):
        with pytest.raises(SystemExit, match="stopped"):
            mscanet(*command("stopped", **settings))
    assert "from step 6" in mscanet(*command("stopped", **settings))
    assert_same_checkpoint(tmp_path / "stopped", tmp_path / "whole")


def test_two_processes_train_one_model(command, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    script = tmp_path / "rank.py"
    script.write_text(KEEP_EACH_RANKS_STATE)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    address = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    arguments = [*torchrun, *address, script, *command("run", steps=6)]
    with running(arguments, stdout=subprocess.PIPE, text=True) as process:
        output = process.communicate(timeout=280)[0]
    assert process.returncode == 0
    assert output.count("step 6:") == 1
    first, second = (load_file(tmp_path / f"run-{rank}") for rank in range(2))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert Detector(tmp_path / "run" / "model.onnx").info.steps == 6


def test_a_run_starts_from_weights_and_leaves_the_frozen_ones(command, mscanet, tmp_path):
    arguments = command("run", start_from="shipped", steps=2)
    with pytest.raises(SystemExit, match="another network than the config states"):
        mscanet(*arguments)
    start = load_weights(TRAINABLE_WEIGHTS)
    network = start.network.config.model_dump(mode="json")
    mscanet(*command("run", start_from="shipped", steps=2, network=network))
    end = load_weights(tmp_path / "run" / "weights.safetensors")
    before, after = start.network.state_dict(), end.network.state_dict()
    same = {name for name in before if torch.equal(before[name], after[name])}
    assert {"backbone.conv_stem.weight", "backbone.bn1.running_mean"} <= same
    assert "offsets.weight" not in same
    assert end.info.steps == start.info.steps + 2


def test_the_best_validation_is_the_one_kept(command, mscanet, tmp_path):
    mscanet(*command("run", keep="best", steps=4, validation_steps=2, checkpoint_steps=2))
    entries = json.loads((tmp_path / "run" / "history.json").read_text())["entries"]
    best = min(entries, key=lambda entry: entry["mae"]["dots"])
    assert Detector(tmp_path / "run" / "model.onnx").info.steps == best["step"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stepz": 1}, r"tiny\.yaml, line \d+: stepz"),
        ({"format_version": 2}, "format_version"),
        ({"extends": "tiny.yaml"}, "extends itself"),
        ({"extends": "slin"}, "slin is neither a file nor one of"),
        ({"sources": []}, "no sources"),
        ({"frozen": ["backbone.stem"]}, "no parameter's name starts with"),
        ({"frozen": [""]}, "nothing is left to train"),
        ({"crops": {"scale": [2, 0.5]}}, "smaller scale first"),
        ({"crops": {"size_px": 32}, "batch_size": 1}, "too little for a batch"),
        ({"loss": {"kind": "matching"}}, "count_head goes with the dense loss"),
        ({"network": {"backbone": "vgg17"}}, "cannot be built.*vgg17"),
        ({"network": {"stages": [3]}}, "one must be 8"),
        ({"optimiser": {"rate": 1e30}, "checkpoint_steps": 99}, "diverged"),
    ],
)
def test_a_wrong_config_is_refused_with_the_cause(changes, cause, command, mscanet, tmp_path):
    with pytest.raises(SystemExit, match=cause):
        mscanet(*command("run", **changes))
    assert not (tmp_path / "run" / "checkpoint.safetensors").exists()


def test_a_damaged_picture_stops_the_run_before_it_starts(command, mscanet, tmp_path):
    (tmp_path / "dots" / "3.png").write_bytes(b"")
    with pytest.raises(SystemExit, match=r"3\.png: the image is empty"):
        mscanet(*command("run"))
    assert not (tmp_path / "run").exists()


def test_without_the_extra_one_line_says_how_to_install_it():
    code = "import sys; sys.modules['torch'] = None; from mscanet.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 1
    assert (
        result.stderr == "mscanet: this needs the train extra: in a clone, pip install '.[train]'\n"
    )
