"""The attention block and the AGSA module (section 3.2 of the MSCANet paper)."""

from torch import Tensor, nn

from mscanet.config import AgsaConfig, AttentionConfig


def conv_block(
    inputs: int, outputs: int, kernel: int = 3, dilation: int = 1, *, rectified: bool = True
) -> nn.Sequential:
    """Convolution, BatchNorm and ReLU that keep the map's size."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, 1, dilation * (kernel // 2), dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True) if rectified else nn.Identity(),
    )


class Attention(nn.Module):
    """Channel attention (Eqs. 2-3) and spatial attention (Eqs. 4-5), summed with X (Eq. 6)."""

    def __init__(self, width: int, config: AttentionConfig) -> None:
        super().__init__()
        hidden, kernel = max(width // config.rate, 1), config.kernel
        self.channel: nn.Module | None = None
        self.spatial: nn.Module | None = None
        if config.channel:
            # A 1x1 convolution is Eq. 2's fully connected layer, applied at each position.
            weights = nn.Conv2d(hidden, width, 1)
            # Eq. 3 has no sigmoid, so stacked blocks square their input: start them small.
            nn.init.normal_(weights.weight, std=1e-3)
            self.channel = nn.Sequential(nn.Conv2d(width, hidden, 1), nn.ReLU(), weights)
        if config.spatial:
            self.spatial = nn.Sequential(
                conv_block(width, hidden, kernel),
                nn.Conv2d(hidden, width, kernel, padding=kernel // 2, bias=False),
                nn.BatchNorm2d(width),
                nn.Sigmoid(),
            )

    def forward(self, x: Tensor) -> Tensor:
        weights = [part(x) for part in (self.channel, self.spatial) if part is not None]
        return x + x * sum(weights[1:], weights[0]) if weights else x


class Agsa(nn.Module):
    """Four paths with receptive fields of 3, 5, 7 and 9, whose sum is a soft switch on X.

    The paper gives each path its own attention block. The slim form has narrow paths and one
    block, after the sum.
    """

    def __init__(self, width: int, config: AgsaConfig, attention: AttentionConfig) -> None:
        super().__init__()
        inner = config.path_width or width
        self.paths = nn.ModuleList()
        for rate in (1, 2, 3, 4):
            if config.convolution == "dilated":
                path = conv_block(width, inner, dilation=rate, rectified=config.rectified)
            else:
                depthwise = nn.Conv2d(width, width, 2 * rate + 1, 1, rate, groups=width, bias=False)
                pointwise = conv_block(width, inner, 1, rectified=config.rectified)
                path = nn.Sequential(depthwise, pointwise)
            if config.path_width is None:
                path.append(Attention(inner, attention))
            self.paths.append(path)
        self.switch = nn.Sequential()
        if config.path_width is not None:
            self.switch.extend([Attention(inner, attention), nn.Conv2d(inner, width, 1)])

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (path(x) for path in self.paths)
        switch: Tensor = self.switch(sum(others, first))
        return x * switch.sigmoid()
