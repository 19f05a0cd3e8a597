"""MSCANet, from "Crowd Gathering Detection Method Based on Multi-Scale Feature Fusion and
Convolutional Attention" (2025), which builds on P2PNet (Song et al., ICCV 2021)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from crowdwatch.vision.points import STRIDE
from mscanet.config import Block, NetworkConfig
from mscanet.network.attention import Agsa, Attention, conv_block
from mscanet.network.fusion import Fusion

SIZE_MULTIPLE = 32
_EMPTY_LOGIT = -5.0


class Maps(NamedTuple):
    """What the network says at each reference point; h and w are the image's sides / STRIDE."""

    logits: Tensor  # (batch, h, w): confidence, before the sigmoid
    offsets_px: Tensor  # (batch, 2, h, w): x and y from the reference point to the head
    count_logits: Tensor | None  # (batch, h, w): people in the cell, before the softplus


def reference_points(height: int, width: int, device: torch.device | None = None) -> Tensor:
    """The fixed points F of Eq. 7 for maps of this size, as (2, height, width) x and y pixels."""
    xs, ys = (torch.arange(side, device=device) for side in (width, height))
    return (torch.stack(torch.meshgrid(xs, ys, indexing="xy")) + 0.5) * STRIDE


class MSCANet(nn.Module):
    """Backbone, fusion, then a confidence branch and an offset branch."""

    mean: Tensor
    gain: Tensor

    def __init__(self, config: NetworkConfig, *, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        backbone: Any = timm.create_model(
            config.backbone, pretrained=pretrained, features_only=True, out_indices=config.stages
        )
        self.backbone: nn.Module = backbone
        info = backbone.feature_info
        self.fusion = Fusion(
            info.channels(), info.reduction(), config.width, self._blocks(config.context)
        )
        self.trunk = self._blocks(config.trunk)
        self.confidence_branch = self._blocks(config.confidence_branch)
        self.offset_branch = self._blocks(config.offset_branch)
        self.confidence = self._output(1, _EMPTY_LOGIT)
        self.offsets = self._output(2, 0.0)
        self.count = self._output(1, _EMPTY_LOGIT) if config.count_head else None
        statistics = backbone.pretrained_cfg
        mean, std = (255 * torch.tensor(statistics[k]).view(1, 3, 1, 1) for k in ("mean", "std"))
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("gain", 1 / std, persistent=False)

    def _blocks(self, kinds: Sequence[Block]) -> nn.Sequential:
        config = self.config
        makers: dict[Block, Callable[[], nn.Module]] = {
            "conv": lambda: conv_block(config.width, config.width),
            "attention": lambda: Attention(config.width, config.attention),
            "agsa": lambda: Agsa(config.width, config.agsa, config.attention),
        }
        return nn.Sequential(*(makers[kind]() for kind in kinds))

    def _output(self, values: int, bias: float) -> nn.Conv2d:
        layer = nn.Conv2d(self.config.width, 4 * values, 1)
        nn.init.normal_(layer.weight, std=0.01)
        assert layer.bias is not None
        nn.init.constant_(layer.bias, bias)
        return layer

    def forward(self, rgb: Tensor) -> Maps:
        """`rgb` is uint8 (batch, height, width, 3), with sides that SIZE_MULTIPLE divides."""
        pixels = (rgb.permute(0, 3, 1, 2).float() - self.mean) * self.gain
        fused = self.trunk(self.fusion(self.backbone(pixels)))
        presence, place = self.confidence_branch(fused), self.offset_branch(fused)
        # Half precision is too coarse for outputs that are summed over a whole image.
        with torch.autocast("cuda" if rgb.is_cuda else "cpu", enabled=False):
            presence, place = presence.float(), place.float()
            return Maps(
                _spread(self.confidence(presence))[:, 0],
                _spread(self.offsets(place)) * self.config.offset_scale_px,
                None if self.count is None else _spread(self.count(presence))[:, 0],
            )


def _spread(cells: Tensor) -> Tensor:
    return functional.pixel_shuffle(cells, 2)
