"""What a training says about the model that it made."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from graticule_domain.geometry import Box
from graticule_domain.kinds import Kind
from graticule_domain.splits import SplitRequest

MODEL_FORMAT = 1
_TOLERABLE_ERROR = 0.05


class Manifest(BaseModel, frozen=True):
    """`model.json`: all that is needed to load a model, and to repeat its training."""

    format: int = MODEL_FORMAT
    kind: Kind
    method: str
    method_version: int
    params: dict[str, Any]
    classes: list[str]
    crops: dict[str, Box]
    """Crops that replace data-bar detection, by image size."""
    fitted: dict[str, Any]
    """The method's own record: preprocessing, backbone digest, thresholds."""
    dataset: str
    dataset_version: int
    split: SplitRequest
    device: str
    libraries: dict[str, str]
    trained_at: datetime


class ClassScore(BaseModel, frozen=True):
    name: str
    train_images: int
    test_images: int
    precision: float | None
    recall: float | None


class Metrics(BaseModel, frozen=True):
    """Shares from 0 to 1 on the test images; null when there are none."""

    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    macro_f1: float | None = None
    review_rate: float | None = None
    unreviewed_error_rate: float | None = None
    calibration_error: float | None = None

    @property
    def unreliable(self) -> bool:
        return (self.unreviewed_error_rate or 0) > _TOLERABLE_ERROR


class Figure(BaseModel, frozen=True):
    name: str
    """Its file name in the model's folder."""
    caption: str


class Report(BaseModel, frozen=True):
    summary: str
    notes: list[str]
    metrics: Metrics
    classes: list[ClassScore]
    confusion: list[list[int]]
    """Test images by true class (rows) and answer (columns), in the order of `classes`."""
    figures: list[Figure]
