"""Multi-scale feature fusion (Eq. 1)."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from mscanet.network.attention import conv_block

FUSED_STRIDE = 8


class Fusion(nn.Module):
    """Brings the backbone's maps to one width and to stride 8, and adds them.

    With the maps at strides 8 and 16 this is Eq. 1. Coarser maps join top-down in the same way,
    finer ones through a strided convolution, and `context` works on the sum at stride 16.
    """

    def __init__(
        self, channels: Sequence[int], strides: Sequence[int], width: int, context: nn.Module
    ) -> None:
        super().__init__()
        if FUSED_STRIDE not in strides:
            raise ValueError(f"the chosen stages have strides {list(strides)}; one must be 8")
        if any(b <= a or b > max(2 * a, FUSED_STRIDE) for a, b in pairwise(strides)):
            raise ValueError(
                f"the chosen stages have strides {list(strides)}; they must rise, "
                "and double from 8 on"
            )
        self.strides = tuple(strides)
        self.laterals = nn.ModuleList()
        for inputs, stride in zip(channels, strides, strict=True):
            step = max(FUSED_STRIDE // stride, 1)
            self.laterals.append(nn.Conv2d(inputs, width, step, step))
        self.context = context
        self.smooth = conv_block(width, width)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        fused: Tensor | None = None
        for index in reversed(range(len(maps))):
            lateral: Tensor = self.laterals[index](maps[index])
            fused = lateral if fused is None else fused + lateral
            if self.strides[index] == 2 * FUSED_STRIDE:
                fused = self.context(fused)
            if self.strides[index] > FUSED_STRIDE:
                fused = functional.interpolate(fused, scale_factor=2.0, mode="nearest")
        smoothed: Tensor = self.smooth(fused)
        return smoothed
