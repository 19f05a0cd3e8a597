"""Settings and rewrites that make training faster."""

import ctypes
import platform

import cv2
import torch
from torch import Tensor, nn

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def tune_process() -> None:
    """Set up a process that does nothing but train."""
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each step hands its activations back to the system and faults them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where `device` computes in it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def _every_second(_module: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    return output[:, :, ::2, ::2]


def avoid_slow_depthwise_gradients(backbone: nn.Module) -> None:
    """Keep a mobile backbone off oneDNN's reference kernels, which take over half of a step.

    They compute the weight gradient of depthwise filters, so those keep their starting values,
    and the input gradient of strided ones, so those run at stride 1 and are then subsampled.
    """
    for layer in backbone.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1:
            layer.weight.requires_grad_(False)
            if layer.stride == (2, 2):
                layer.stride = (1, 1)
                layer.register_forward_hook(_every_second)
