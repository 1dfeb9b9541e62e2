"""What a training says about the model that it made."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, computed_field

from graticule_domain.geometry import Box
from graticule_domain.kinds import Kind
from graticule_domain.recipes import Recipe
from graticule_domain.splits import SplitRequest

MODEL_FORMAT = 1
_TOLERABLE_ERROR = 0.05
_TOLERABLE_ACCURACY = 0.7
_TOLERABLE_TYPE_ACCURACY = 0.8
_TOLERABLE_FALSE_PASSES = 0.01
_TOLERABLE_RECALL = 0.9
_TOLERABLE_AP50 = 0.7
_TOLERABLE_COUNT_ERROR = 0.2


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
    looks: dict[str, tuple[float, float]] = {}
    """The range of brightness and of contrast in a sample of the training images."""
    recipe: Recipe | None = None
    recipe_version: int | None = None
    dataset: str
    dataset_version: int
    split: SplitRequest
    device: str
    libraries: dict[str, str]
    trained_at: datetime


class CurvePoint(BaseModel, frozen=True):
    seconds: float
    loss: float
    score: float | None = None
    """On the validation images, from 0 to 1. They are scored less often than the loss is noted."""


class SearchMap(BaseModel, frozen=True):
    """Cross-validated accuracy by C (rows) and gamma (columns), each a power of 2; null where it was not tried."""

    log_costs: list[int]
    log_gammas: list[int]
    accuracies: list[list[float | None]]
    best: tuple[int, int] | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def on_edge(self) -> bool:
        axes = (self.log_costs, self.log_gammas)
        return any(each in (axis[0], axis[-1]) for each, axis in zip(self.best or (), axes, strict=False))


class Entrant(BaseModel, frozen=True):
    """A model that was tried, by cross-validation on the training images."""

    name: str
    accuracy: float | None = None
    spread: float | None = None
    """The standard deviation between folds."""
    ms_an_image: float | None = None
    size_bytes: int | None = None
    chosen: bool = False
    note: str = ""


class ClassScore(BaseModel, frozen=True):
    name: str
    train_images: int
    test_images: int
    precision: float | None
    recall: float | None


class ClassificationMetrics(BaseModel, frozen=True):
    """Shares from 0 to 1 on the test images; null when there are none."""

    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    macro_f1: float | None = None
    review_rate: float | None = None
    unreviewed_error_rate: float | None = None
    calibration_error: float | None = None
    ms_an_image: float | None = None

    @property
    def caution(self) -> str | None:
        """What whoever acts on a result must know of a model that tested badly. Each kind has one."""
        if (rate := self.unreviewed_error_rate or 0) > _TOLERABLE_ERROR:
            return f"In its test, this model was wrong on {rate:.0%} of the answers that did not ask for review."
        # So poor a model stands by few answers, and that those were right shows little.
        if self.accuracy is not None and self.accuracy < _TOLERABLE_ACCURACY:
            return f"In its test, this model was right on only {self.accuracy:.0%} of the images."
        return None


class Figure(BaseModel, frozen=True):
    name: str
    """Its file name in the model's folder."""
    caption: str


class ObjectClassScore(BaseModel, frozen=True):
    name: str
    train_objects: int
    test_objects: int
    ap: float | None
    ap50: float | None
    missed: int
    false: int


class SegmentationMetrics(BaseModel, frozen=True):
    """Shares on the test images, of the objects that the model reports; null when there are none."""

    ap: float | None = None
    ap50: float | None = None
    ap75: float | None = None
    count_error: float | None = None
    d50_error: float | None = None
    size_distribution_error: float | None = None
    area_fraction_error: float | None = None
    review_rate: float | None = None

    @property
    def caution(self) -> str | None:
        misses = self.ap50 is not None and self.ap50 < _TOLERABLE_AP50
        return (
            "This model did poorly in its test." if misses or (self.count_error or 0) > _TOLERABLE_COUNT_ERROR else None
        )


class BoxScores(BaseModel, frozen=True):
    """At IoU 0.5 and 0.75. The paper's "mAP" is `precision`, and its "AR" is `recall`."""

    map50: float | None = None
    map75: float | None = None
    precision50: float | None = None
    precision75: float | None = None
    recall50: float | None = None
    recall75: float | None = None
    mean_iou: float | None = None


class PartScore(BoxScores, frozen=True):
    name: str
    references: int
    test_objects: int


class KitMetrics(BoxScores, frozen=True):
    """Means over parts, and shares of the test photos; null when there are none."""

    exact_count_rate: float | None = None
    pass_rate: float | None = None
    false_pass_rate: float | None = None
    review_rate: float | None = None
    seconds_per_photo: float | None = None

    @property
    def caution(self) -> str | None:
        if (rate := self.false_pass_rate or 0) > _TOLERABLE_FALSE_PASSES:
            return f"In its test, this model passed {rate:.1%} of the kits that were wrong by one part."
        return None


class DefectScore(BaseModel, frozen=True):
    name: str
    train_objects: int
    test_objects: int
    missed: int
    mistyped: int


class CylinderMetrics(BaseModel, frozen=True):
    """On the test scans at the model's own working point; null when there are none."""

    f_score: float | None = None
    precision: float | None = None
    recall: float | None = None
    type_accuracy: float | None = None
    false_alarms_per_100_mpx: float | None = None
    clean_pass_rate: float | None = None
    false_pass_rate: float | None = None
    review_rate: float | None = None
    patch_accuracy: float | None = None
    registration_error_px: float | None = None

    @property
    def caution(self) -> str | None:
        if (rate := self.false_pass_rate or 0) > _TOLERABLE_FALSE_PASSES:
            return f"In its test, this model passed {rate:.0%} of the scans that had a defect."
        if self.recall is not None and self.recall < _TOLERABLE_RECALL:
            return f"In its test, this model missed {1 - self.recall:.0%} of the defects."
        return None

    @property
    def type_caution(self) -> str | None:
        if self.type_accuracy is not None and self.type_accuracy < _TOLERABLE_TYPE_ACCURACY:
            return (
                f"It named the right type for only {self.type_accuracy:.0%} of the defects that it found. A score says "
                "how surely a spot is a defect, and nothing of its type."
            )
        return None


class WorkingPoint(BaseModel, frozen=True):
    threshold: float
    missed_share: float
    false_alarms_per_100_mpx: float


class Report(BaseModel, frozen=True):
    summary: str
    notes: list[str]
    figures: list[Figure]
    curve: list[CurvePoint] = []


class ClassificationReport(Report, frozen=True):
    metrics: ClassificationMetrics
    classes: list[ClassScore]
    confusion: list[list[int]]
    """Test images by true class (rows) and answer (columns), in the order of `classes`."""
    leaderboard: list[Entrant] = []
    search: SearchMap | None = None


class SegmentationReport(Report, frozen=True):
    metrics: SegmentationMetrics
    classes: list[ObjectClassScore]


class KitReport(Report, frozen=True):
    metrics: KitMetrics
    classes: list[PartScore]
    warnings: list[str]
    """About the recipe, such as parts that look alike."""


class CylinderReport(Report, frozen=True):
    metrics: CylinderMetrics
    classes: list[DefectScore]
    threshold: float
    working_points: list[WorkingPoint]
    """On the validation scans, so that choosing one does not spend the test."""


REPORTS: dict[Kind, type[Report]] = {
    Kind.CLASSIFICATION: ClassificationReport,
    Kind.SEGMENTATION: SegmentationReport,
    Kind.KIT: KitReport,
    Kind.CYLINDER: CylinderReport,
}
