"""`Detector`, from array to points, beside other counters' networks in ONNX Runtime fp32.

The peers have random weights and are timed without pre- or post-processing. Needs the train extra.
"""

import argparse
import io
import statistics
import warnings
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from benchmarks.timing import alternate, ratio
from crowdwatch import Detector
from crowdwatch.vision.detector import usable_cores
from crowdwatch.vision.engine import onnxruntime
from crowdwatch.vision.images import read_image
from crowdwatch.vision.model_file import FLOAT_MODEL
from crowdwatch.vision.simulator import SimulatedCamera
from mscanet.config_file import load_config
from mscanet.network.model import MSCANet


class P2PNet(nn.Module):
    """VGG16-BN, fusion at 256 channels, and two heads of two 3x3 layers and an output."""

    def __init__(self):
        super().__init__()
        self.backbone = timm.create_model("vgg16_bn", features_only=True, out_indices=(3, 4))
        self.fine, self.coarse = nn.Conv2d(512, 256, 1), nn.Conv2d(512, 256, 1)
        self.smooth = nn.Conv2d(256, 256, 3, padding=1)
        conv = partial(nn.Conv2d, 256, kernel_size=3, padding=1)
        self.heads = nn.ModuleList(
            nn.Sequential(conv(256), nn.ReLU(), conv(256), nn.ReLU(), conv(8)) for _ in range(2)
        )

    def forward(self, x):
        fine, coarse = self.backbone(x)
        coarse = functional.interpolate(self.coarse(coarse), size=fine.shape[2:])
        fused = self.smooth(self.fine(fine) + coarse)
        return [head(fused) for head in self.heads]


class ZipN(nn.Module):
    """All of MobileNetV4-small, with a light head: 1x1 to 64 channels, then 3x3 at stride 16."""

    def __init__(self):
        super().__init__()
        self.backbone = timm.create_model(
            "mobilenetv4_conv_small", features_only=True, out_indices=(4,)
        )
        self.head = nn.Sequential(
            nn.Conv2d(960, 64, 1),
            nn.ReLU(),
            nn.Upsample(scale_factor=2),
            nn.Conv2d(64, 64, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(64, 16, 1),
        )

    def forward(self, x):
        return self.head(self.backbone(x)[0])


def peer(network, example, threads):
    """A call of `network` on `example`, exported at exactly that size."""
    file = io.BytesIO()
    small = torch.from_numpy(
        example[:, :64, :64] if example.dtype == np.uint8 else example[..., :64, :64]
    )
    sides = {1: "h", 2: "w"} if example.dtype == np.uint8 else {2: "h", 3: "w"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (small,),
            file,
            input_names=["x"],
            dynamic_axes={"x": sides},
            dynamo=False,
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for axis, name in sides.items():
        options.add_free_dimension_override_by_name(name, example.shape[axis])
    session = onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])
    return partial(session.run, None, {"x": example})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["1024x768", "640x360", "1920x1080"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--image", type=Path, help="a crowd to count; the default is drawn")
    parser.add_argument("--paper", action="store_true", help="also time the paper's MSCANet")
    options = parser.parse_args()
    picture = read_image(options.image) if options.image else SimulatedCamera().frame(30)
    ours = Detector(device="cpu", threads=options.threads)
    in_float = Detector(FLOAT_MODEL, device="cpu", threads=options.threads)
    for size in options.sizes:
        width, height = map(int, size.split("x"))
        rgb = cv2.resize(picture, (width, height))
        floats = np.ascontiguousarray(rgb.transpose(2, 0, 1)[None] / np.float32(255))
        sides = {
            "Detector": partial(ours, rgb),
            "Detector, float file": partial(in_float, rgb),
            "ZIP-N's shape": peer(ZipN(), floats, options.threads),
            "P2PNet": peer(P2PNet(), floats, options.threads),
        }
        if options.paper:
            padded = np.pad(rgb, ((0, -height % 32), (0, -width % 32), (0, 0)))[None]
            paper = MSCANet(load_config("paper").network)
            sides["the paper's MSCANet"] = peer(paper, padded, options.threads)
        seconds = alternate(sides, options.rounds)
        print(f"{size}, {len(ours(rgb))} heads, {options.threads} threads")
        for name, times in seconds.items():
            slower = ratio(times, seconds["Detector"])
            print(f"  {name:22}{statistics.median(times) * 1e3:9.1f} ms  {slower}", flush=True)


if __name__ == "__main__":
    main()
