from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field


class Subset(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"


class SplitRequest(BaseModel, frozen=True, extra="forbid"):
    """How to hold out test images."""

    by: Literal["group", "random"] = "group"
    test: float = Field(0.2, ge=0, le=0.9)
    seed: int = Field(0, ge=0, lt=2**31)
