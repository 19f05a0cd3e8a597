import pytest
import torch
from torch import nn

from mscanet.network.fusion import Fusion


def test_fusion_is_equation_1():
    fusion = Fusion([3, 5], [8, 16], 4, nn.Sequential()).eval()
    fine, coarse = torch.randn(1, 3, 4, 6), torch.randn(1, 5, 2, 3)
    upsampled = fusion.laterals[1](coarse).repeat_interleave(2, 2).repeat_interleave(2, 3)
    expected = fusion.smooth(fusion.laterals[0](fine) + upsampled)
    torch.testing.assert_close(fusion([fine, coarse]), expected)


@pytest.mark.parametrize("strides", [[8], [2, 8], [4, 8, 16, 32]])
def test_maps_meet_at_stride_8(strides):
    fusion = Fusion([3] * len(strides), strides, 4, nn.Sequential())
    assert fusion([torch.ones(1, 3, 64 // s, 64 // s) for s in strides]).shape == (1, 4, 8, 8)


@pytest.mark.parametrize("strides", [[16, 8], [8, 8, 16], [8, 32]])
def test_stages_that_cannot_be_added_are_refused(strides):
    with pytest.raises(ValueError, match="must rise, and double"):
        Fusion([3] * len(strides), strides, 4, nn.Sequential())
