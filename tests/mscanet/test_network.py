import numpy as np
import onnxruntime
import pytest
import torch

from crowdwatch import Detector
from crowdwatch.errors import InputError
from crowdwatch.vision.model_file import FLOAT_MODEL, TRAINABLE_WEIGHTS, ModelInfo
from crowdwatch.vision.points import pick_heads
from crowdwatch.vision.simulator import SimulatedCamera
from mscanet.config import AgsaConfig, AttentionConfig
from mscanet.config_file import changed, load_config, shipped_configs
from mscanet.data.sample import Sample
from mscanet.evaluation.scores import count_matches
from mscanet.export import Served, export, export_int8
from mscanet.network.attention import Agsa, Attention
from mscanet.network.model import MSCANet, reference_points
from mscanet.training.cluster import Cluster
from mscanet.training.dense_loss import dense_loss
from mscanet.training.matching_loss import matching_loss
from mscanet.training.trainer import Trainer
from mscanet.weights import load_weights, save_weights
from tests.support.labelled import draw_dots, save_picture

INFO = ModelInfo(name="test", threshold=0.5, min_head_px=5)
NARROW = {"network": {"width": 16}}


def shape_only(name):
    with torch.device("meta"):
        return MSCANet(load_config(name).network)


def parameters(name):
    return sum(parameter.numel() for parameter in shape_only(name).parameters())


def test_both_readings_of_the_paper_have_their_sizes():
    assert round(parameters("paper") / 1e6) == 69
    assert round(parameters("paper-compact") / 1e6) == 38


def test_each_ablation_takes_something_away():
    sizes = [parameters(f"paper-agsa-{n}") for n in range(3)] + [parameters("paper")]
    assert len(set(np.diff(sizes))) == 1
    for name in ("separable", "no-channel", "no-spatial", "no-fusion"):
        assert parameters(f"paper-{name}") < sizes[-1]
    assert not any(isinstance(m, Attention | Agsa) for m in shape_only("p2pnet").modules())
    assert [load_config(f"paper-alpha-{n}").loss.alpha for n in (4, 6, 8)] == [4e-4, 6e-4, 8e-4]


def test_every_config_has_1024_candidates_in_a_crop_of_128():
    for name in {load_config(name).network: name for name in shipped_configs()}.values():
        maps = shape_only(name)(torch.zeros((2, 128, 128, 3), dtype=torch.uint8, device="meta"))
        assert (maps.logits.shape, maps.offsets_px.shape) == ((2, 32, 32), (2, 2, 32, 32))
    assert reference_points(1, 2).tolist() == [[[2, 6]], [[2, 2]]]


def test_attention_is_equations_2_to_6():
    block, x = Attention(8, AttentionConfig(kernel=7)).eval(), torch.randn(2, 8, 5, 6)
    first, _, second = block.channel
    torch.nn.init.normal_(second.weight)
    hidden = (x.permute(0, 2, 3, 1) @ first.weight.flatten(1).T + first.bias).relu()
    channel = (hidden @ second.weight.flatten(1).T + second.bias).permute(0, 3, 1, 2)
    spatial = block.spatial[:-1](x).sigmoid()
    torch.testing.assert_close(block(x), x + x * channel + x * spatial)
    assert Attention(8, AttentionConfig(channel=False, spatial=False))(x) is x


@pytest.mark.parametrize("convolution", ["dilated", "separable"])
def test_agsa_is_a_soft_switch_over_fields_of_3_to_9(convolution):
    module = Agsa(8, AgsaConfig(convolution=convolution, path_width=None), AttentionConfig()).eval()
    fields = [p[0].dilation[0] * (p[0].kernel_size[0] - 1) + 1 for p in module.paths]
    assert fields == [3, 5, 7, 9]
    x = torch.randn(1, 8, 9, 9)
    torch.testing.assert_close(module(x), x * sum(path(x) for path in module.paths).sigmoid())


@pytest.mark.parametrize("name", ["paper", "paper-no-channel", "paper-separable"])
def test_the_papers_switch_can_close(name):
    torch.manual_seed(0)
    network, x = load_config(name).network, 1 + torch.rand(2, 16, 12, 12)
    assert (Agsa(16, network.agsa, network.attention)(x) / x).min() < 0.05


@pytest.mark.parametrize("name", ["slim", "paper", "paper-separable"])
def test_every_parameter_gets_a_gradient(name):
    torch.manual_seed(0)
    config = changed(load_config(name), NARROW)
    network = MSCANet(config.network)
    pictures, heads = zip(*(draw_dots(seed, 64, 64) for seed in range(2)), strict=True)
    maps = network(torch.from_numpy(np.stack(pictures)))
    terms = dense_loss(maps, heads) if name == "slim" else matching_loss(maps, heads, config.loss)
    sum(terms.values()).backward()
    assert [n for n, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []


def test_the_papers_config_overfits_a_few_crops():
    """Narrower and at a higher rate than the paper's, to take seconds."""
    torch.manual_seed(0)
    quick = {"optimiser": {"rate": 0.006, "backbone_rate": 1e-4, "decay_share": 0.5}}
    config = changed(load_config("paper"), NARROW | quick | {"mixed_precision": False})
    crops = [Sample(str(seed), *draw_dots(seed, 32, 32, heads=2)) for seed in range(2)]
    trainer = Trainer(MSCANet(config.network), config, Cluster(torch.device("cpu")))
    losses = [sum(trainer.step(crops, 130).values()) for _ in range(130)]
    assert losses[-1] < losses[0] / 5
    with torch.no_grad():
        maps = trainer.network(torch.from_numpy(np.stack([crop.rgb for crop in crops])))
    for crop, logits, offsets_px in zip(crops, maps.logits, maps.offsets_px, strict=True):
        heads = pick_heads(logits.sigmoid().numpy(), offsets_px.numpy(), threshold=0.5)
        assert len(heads) == count_matches(heads.xy, crop.xy_px, 4) == 2


@pytest.mark.parametrize("name", ["slim", "paper"])
def test_the_export_agrees_with_torch_at_other_sizes(name, tmp_path):
    if name == "slim":
        network = load_weights(TRAINABLE_WEIGHTS).network
    else:
        network = MSCANet(changed(load_config(name), NARROW).network).eval()
    export(network, INFO, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", None, ["CPUExecutionProvider"])
    for shape in [(1, 64, 32), (2, 33, 129), (1, 5, 7)]:
        rgb = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
        with torch.no_grad():
            expected = Served(network)(torch.from_numpy(rgb))
        for ours, theirs in zip(expected, session.run(None, {"image": rgb}), strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-3, rtol=1e-3)


def test_the_export_command_writes_float_and_int8(mscanet, tmp_path, monkeypatch):
    monkeypatch.setattr("mscanet.export._CALIBRATION_CROPS", 8)
    camera = SimulatedCamera()
    frame = camera.frame(30)
    save_picture(tmp_path / "site" / "a.jpg", frame)
    rows = "".join(f"a.jpg,{x},{y}\n" for x, y in camera.labels_px(30))
    (tmp_path / "site" / "heads.csv").write_text(f"image,x,y\n{rows}")
    floats, integers = tmp_path / "new" / "float.onnx", tmp_path / "int8.onnx"
    mscanet("export", TRAINABLE_WEIGHTS, floats, "--name", "mine")
    mscanet("export", TRAINABLE_WEIGHTS, integers, "--int8", tmp_path / "site")
    assert Detector(floats).model_name == "mine"
    assert integers.stat().st_size < floats.stat().st_size / 2
    count = len(Detector(floats)(frame))
    assert len(Detector(integers)(frame)) == pytest.approx(count, rel=0.2, abs=2)
    with pytest.raises(SystemExit, match="threshold: Input should be less than 1"):
        mscanet("export", TRAINABLE_WEIGHTS, floats, "--threshold", 2)


def test_the_papers_network_has_an_int8_form(tmp_path, monkeypatch):
    monkeypatch.setattr("mscanet.export._CALIBRATION_CROPS", 3)
    torch.manual_seed(0)
    # A backbone that pools as VGG16 does, without the wide layers that take minutes to round.
    shallow = {"network": {"width": 8, "backbone": "test_resnet", "stages": [2, 3]}}
    shallow["network"] |= {"confidence_branch": ["agsa"], "offset_branch": []}
    network = MSCANet(changed(load_config("paper"), shallow).network).eval()
    sample = Sample("a", *draw_dots(0))
    export_int8(network, INFO, tmp_path / "int8.onnx", [sample])
    session = onnxruntime.InferenceSession(tmp_path / "int8.onnx", None, ["CPUExecutionProvider"])
    with torch.no_grad():
        expected = Served(network)(torch.from_numpy(sample.rgb[None]))[0]
    np.testing.assert_allclose(
        session.run(None, {"image": sample.rgb[None]})[0], expected, rtol=0.1
    )


def test_weights_that_do_not_state_a_rectifier_have_one():
    assert AgsaConfig.model_validate_json('{"convolution":"dilated","path_width":null}').rectified


def test_weights_come_back_as_saved(tmp_path):
    network = MSCANet(changed(load_config("slim"), NARROW).network)
    save_weights(network, INFO, tmp_path / "w.safetensors", {"a/b": torch.ones(2)})
    loaded, info, state = load_weights(tmp_path / "w.safetensors")
    assert (loaded.config, info, list(state)) == (network.config, INFO, ["a/b"])
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=0, rtol=0)


def test_other_files_are_refused_as_weights(tmp_path):
    data = TRAINABLE_WEIGHTS.read_bytes()
    cases = {
        "cut off": data[:-9],
        "not a .safetensors": FLOAT_MODEL.read_bytes(),
        "too new": data.replace(b'format_version\\":1', b'format_version\\":2', 1),
    }
    for cause, content in cases.items():
        (tmp_path / "w").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            load_weights(tmp_path / "w")
