"""The shapes of the site's answers."""

from typing import Any, Literal, NotRequired, TypedDict

Kind = Literal["classification", "segmentation", "kit", "cylinder"]
Verdict = Literal["pass", "fail", "review"]


class Project(TypedDict):
    id: str
    name: str
    created_at: str


class Job(TypedDict):
    id: str
    project: str
    title: str
    task: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    step: str
    waiting_for: str | None
    attempt: int
    error: str | None
    result: Any
    """By its task, such as `{"model": ID}` for a training. None until it has succeeded."""
    created_at: str


class Problem(TypedDict):
    file: str
    severity: Literal["error", "warning"]
    message: str


class Dataset(TypedDict):
    id: str
    project: str
    name: str
    kind: Kind
    version: int | None
    image_count: int
    classes: dict[str, int]
    problems: list[Problem]


class Model(TypedDict):
    id: str
    project: str
    name: str
    kind: Kind
    method: str
    dataset: str | None
    classes: list[str]
    summary: str
    caution: str | None
    created_at: str
    url: str


class Report(TypedDict):
    summary: str
    notes: list[str]
    metrics: dict[str, Any]
    classes: list[dict[str, Any]]
    split: dict[str, list[str]]
    figures: list[dict[str, Any]]
    training: dict[str, Any]
    url: str


class Found(TypedDict):
    label: str
    score: float
    box: list[float]
    id: NotRequired[int]
    rle: NotRequired[dict[str, Any]]
    measurements: NotRequired[dict[str, Any]]


class Review(TypedDict):
    by: str
    at: str
    outcome: Literal["confirmed", "corrected", "set-aside"]
    label: str | None
    verdict: Literal["pass", "fail"] | None
    note: str


class Result(TypedDict):
    """The keys that may be absent belong to some kinds only."""

    id: str
    url: str
    model: str
    kind: Kind
    created_at: str
    updated_at: str
    image_name: str
    page: int | None
    batch: str | None
    specimen: str | None
    lot: str | None
    serial: str | None
    um_per_px: float | None
    crop: list[int] | None
    needs_review: bool
    reasons: list[str]
    awaits_review: bool
    review: Review | None
    final_verdict: Verdict | None
    error: str | None
    label: NotRequired[str | None]
    scores: NotRequired[dict[str, float]]
    objects: NotRequired[list[Found]]
    summary: NotRequired[dict[str, Any] | None]
    verdict: NotRequired[Verdict]
    counts: NotRequired[dict[str, int]]
    missing: NotRequired[dict[str, int]]
    excess: NotRequired[dict[str, int]]


class Counts(TypedDict):
    images: int
    answered: int
    passed: int
    failed: int
    to_review: int
    errors: int


class Batch(TypedDict):
    id: str
    project: str
    model: str
    name: str
    created_at: str
    url: str
    job: Job
    counts: Counts
    problems: list[Problem]
