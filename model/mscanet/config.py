"""Typed configuration of a network and of a training run."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class AttentionConfig(_Section):
    """The attention block of Eqs. 2-6. With both parts off it passes its input on."""

    channel: bool = True
    spatial: bool = True
    rate: int = Field(4, ge=1, description="How much narrower the hidden layers are.")
    kernel: int = Field(1, ge=1, description="Side of the spatial part's convolutions.")

    @field_validator("kernel")
    @classmethod
    def _odd(cls, kernel: int) -> int:
        if kernel % 2 == 0:
            raise ValueError("must be odd")
        return kernel


class AgsaConfig(_Section):
    """The Attention Guided Scale Adaptation module."""

    convolution: Literal["dilated", "separable"] = "dilated"
    path_width: int | None = Field(
        32, ge=4, description="Narrow paths that share one attention block; null for the paper's."
    )
    rectified: bool = Field(True, description="A ReLU ends each path's convolution.")


Block = Literal["conv", "attention", "agsa"]


class NetworkConfig(_Section):
    """One MSCANet. The defaults are the shipped slim model."""

    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    stages: tuple[int, ...] = Field(
        (1, 2, 3, 4), min_length=1, description="timm feature indices; one must have stride 8."
    )
    width: int = Field(64, ge=4)
    attention: AttentionConfig = AttentionConfig()
    agsa: AgsaConfig = AgsaConfig()
    context: tuple[Block, ...] = Field(("agsa", "conv"), description="Blocks at stride 16.")
    trunk: tuple[Block, ...] = Field((), description="Blocks between fusion and the branches.")
    confidence_branch: tuple[Block, ...] = ("conv", "attention")
    offset_branch: tuple[Block, ...] = ()
    offset_scale_px: float = Field(4.0, gt=0)
    count_head: bool = True


class CropConfig(_Section):
    """How training crops are cut and degraded."""

    size_px: int = Field(256, ge=32, multiple_of=32)
    scale: tuple[PositiveFloat, PositiveFloat] = (0.75, 1.6)
    wide_scale: tuple[PositiveFloat, PositiveFloat] = (0.45, 3.0)
    wide_scale_share: float = Field(0.25, ge=0, le=1)
    native_share: float = Field(0, ge=0, le=1, description="Crops that keep all their detail.")
    on_head_share: float = Field(0.4, ge=0, le=1, description="Crops placed over a head.")
    degrade: bool = Field(True, description="Blur, compression, greyscale, darkness and noise.")
    collage: bool = Field(False, description="Paste parts of a batch's crops into each other.")

    @field_validator("scale", "wide_scale")
    @classmethod
    def _rising(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if limits[0] > limits[1]:
            raise ValueError("give the smaller scale first")
        return limits


class LossConfig(_Section):
    """`matching` is the paper's loss (Eqs. 8-11); `dense` needs the count head."""

    kind: Literal["dense", "matching"] = "dense"
    epsilon: float = Field(0.05, ge=0, description="Weight of distance in the matching, Eq. 8.")
    gamma: float = Field(0.5, ge=0, description="Weight of the negatives, Eq. 10.")
    alpha: float = Field(0.0002, ge=0, description="Weight of the localisation loss, Eq. 11.")


class OptimiserConfig(_Section):
    """Adam or Muon, with a warm-up, a constant rate, then a linear decay to zero."""

    kind: Literal["adam", "muon"] = "adam"
    rate: float = Field(1.5e-3, gt=0)
    backbone_rate: float = Field(5e-4, ge=0)
    weight_decay: float = Field(0.03, ge=0)
    warmup_steps: int = Field(200, ge=0)
    decay_share: float = Field(0.6, ge=0, le=1)
    clip_norm: PositiveFloat | None = 5.0
    average_steps: int = Field(500, ge=1, description="Horizon of the weights' moving average.")


class SourceConfig(_Section):
    """One data set and its share of the crops."""

    name: str
    path: str = Field(description="Labelled data under the data root, `simulated` or `patterns`.")
    share: float = Field(1.0, gt=0)
    validation_share: float = Field(0.1, ge=0, lt=1)
    no_people: bool = Field(False, description="The pictures show nobody and have no labels.")
    drawn: int = Field(120, ge=1, description="How many `simulated` or `patterns` pictures.")


class ServingConfig(_Section):
    """What the trained model's file tells the service; `ModelInfo` describes each field."""

    name: str = "mscanet-custom"
    threshold: float = Field(0.1, gt=0, lt=1)
    min_head_px: float = Field(5.0, ge=0)
    min_pixels: int = Field(500_000, ge=0)
    terms: str = ""


class TrainConfig(_Section):
    """A whole run."""

    format_version: int = Field(1, ge=1, le=1)
    extends: str | None = Field(None, description="A config whose values this one changes.")
    network: NetworkConfig = NetworkConfig()
    crops: CropConfig = CropConfig()
    loss: LossConfig = LossConfig()
    optimiser: OptimiserConfig = OptimiserConfig()
    serving: ServingConfig = ServingConfig()
    sources: tuple[SourceConfig, ...] = ()
    steps: int = Field(100_000, ge=1)
    batch_size: int = Field(8, ge=1, description="Crops in a step, over all processes.")
    seed: int = Field(0, ge=0)
    pretrained: bool = Field(True, description="Start the backbone from ImageNet weights.")
    start_from: str | None = Field(None, description="A weights file, or `shipped`, to start from.")
    frozen: tuple[str, ...] = Field((), description="Prefixes of parameters that do not train.")
    frozen_depthwise: bool = Field(True, description="Fix the backbone's depthwise filters.")
    frozen_norm_share: float = Field(0.3, ge=0, le=1, description="Last part with BatchNorm fixed.")
    mixed_precision: bool = Field(True, description="bfloat16 where the hardware has it.")
    keep: Literal["last", "best"] = Field("last", description="`best` is by validation MAE.")
    cache_mb: int = Field(2048, ge=0, description="Memory for decoded pictures, in each process.")
    checkpoint_steps: int = Field(500, ge=1)
    validation_steps: int = Field(4000, ge=1)
