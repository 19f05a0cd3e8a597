"""The ONNX file that training hands to serving.

Input `image`: uint8 RGB, (batch, height, width, 3), of any batch and size. Outputs, with one cell
for every 4 pixels: `scores` (batch, h, w), `offsets_px` (batch, 2, h, w) and, from a model with a
count head, `counts` (batch, h, w). The metadata entry `crowdwatch` holds a `ModelInfo` as JSON.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crowdwatch.errors import InputError, explain

METADATA_KEY = "crowdwatch"

WEIGHTS = Path(__file__).parent.parent / "weights"
FLOAT_MODEL = WEIGHTS / "mscanet-slim.onnx"
INT8_MODEL = WEIGHTS / "mscanet-slim.int8.onnx"
TRAINABLE_WEIGHTS = WEIGHTS / "mscanet-slim.safetensors"


class ModelInfo(BaseModel):
    """What a model says about itself."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    name: str
    threshold: float = Field(gt=0, lt=1, description="See `pick_heads`.")
    min_head_px: float = Field(ge=0, description="The size at which it finds half of the heads.")
    min_pixels: int = Field(0, ge=0, description="Smaller pictures are enlarged to this area.")
    training_data: tuple[str, ...] = ()
    steps: int = 0
    scores: dict[str, float] = {}
    terms: str = ""

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], path: Path) -> Self:
        if METADATA_KEY not in metadata:
            raise InputError(f"{path} is not a crowdwatch model: make one with `mscanet export`")
        try:
            return cls.model_validate_json(metadata[METADATA_KEY])
        except ValidationError as error:
            raise InputError(f"{path} is damaged or too new: {explain(error)}") from None
