from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from graticule_vision.backbones.catalogue import BackboneName

_PAPER = {"backbone": "vgg16", "resolution": None, "fine_tune_blocks": 0}
_PAPER_RULE = (
    "The paper's recipe is a frozen vgg16 at 224 × 224. Choose that backbone and leave resolution and "
    "fine_tune_blocks unset, or use the recipe 'pooled'."
)


class TransferParams(BaseModel):
    """A pretrained network with a head trained on your images."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        # The site checks requests against the schema alone, so the rule stands there as well.
        json_schema_extra={
            "if": {"properties": {"recipe": {"const": "paper"}}, "required": ["recipe"]},
            "then": {"properties": {key: {"const": value, "message": _PAPER_RULE} for key, value in _PAPER.items()}},
        },
    )

    backbone: BackboneName = Field("dinov2-small", description="The pretrained network.")
    recipe: Literal["pooled", "paper"] = Field(
        "pooled", description="'pooled' is the more accurate. 'paper' is VGG16, flattened, with one dense layer."
    )
    resolution: int | None = Field(
        None, ge=64, le=1024, description="Images are resized to about this many pixels squared. Empty: automatic."
    )
    fine_tune_blocks: int = Field(
        0, ge=0, le=12, description="Also train this many of the backbone's last blocks. Slow without a GPU."
    )
    epochs: int = Field(10, ge=1, le=200, description="Passes over the images, for fine-tuning and the paper's recipe.")

    @model_validator(mode="before")
    @classmethod
    def _follow_the_paper(cls, values: Any) -> Any:
        if values.get("recipe") != "paper":
            return values
        if any(values.get(key, value) != value for key, value in _PAPER.items()):
            raise ValueError(_PAPER_RULE)
        return {**values, **_PAPER}
