"""Split, train, score and report: the same for every classification method, so that they compare fairly."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from graticule_domain.geometry import Box
from graticule_domain.reports import ClassScore, Manifest, Metrics, Report
from graticule_domain.results import Classification
from graticule_domain.splits import SplitRequest, Subset
from graticule_vision.context import Context
from graticule_vision.kinds.classification import figures, scoring, splitting, wording
from graticule_vision.methods.interface import Method
from graticule_vision.model_folder import write_manifest
from graticule_vision.samples import Example

_LIBRARIES = ("graticule", "numpy", "opencv-python-headless", "pillow", "scipy", "timm", "torch")


@dataclass(frozen=True)
class Order:
    """What to train."""

    method: Method
    params: Mapping[str, Any]
    split: SplitRequest
    dataset: str
    dataset_version: int
    crops: Mapping[str, Box]


@dataclass(frozen=True)
class Trained:
    manifest: Manifest
    report: Report
    subsets: list[Subset | None]
    """For each example; None when it was left out."""
    answers: dict[int, Classification]
    """For the test examples, by their position."""


def train_model(order: Order, data: Sequence[Example], context: Context, folder: Path) -> Trained:
    """Writes the model and its figures into `folder`."""
    params = order.method.params.model_validate(order.params)
    context = replace(context, seed=order.split.seed)
    split = splitting.split(data, order.split)
    learned = [each for each, subset in zip(data, split.subsets, strict=True) if subset in (Subset.TRAIN, Subset.VAL)]
    test_rows = [row for row, subset in enumerate(split.subsets) if subset == Subset.TEST]
    test = [data[row] for row in test_rows]
    learning_share = 0.97 * len(learned) / (len(learned) + len(test))
    model = order.method.implementation.train(learned, params, context.part(0, learning_share))
    answers = model.predict([each.sample for each in test], context.part(learning_share, 0.97))

    context.progress(0.97, "Writing the report")
    classes = sorted({each.label for each in learned + test})
    truth = [each.label for each in test]
    matrix = scoring.confusion(classes, truth, answers)
    class_scores = _class_scores(classes, matrix, learned, test)
    quiet = replace(context, progress=lambda done, step: None)
    if test:
        metrics = scoring.metrics(matrix, truth, answers, splitting.units(test, [True] * len(test)))
        pictures = [figures.confusion_figure(classes, matrix, folder)]
        pictures += figures.heat_figures(model, test, answers, quiet, folder)
    else:
        metrics = Metrics()
        shown = list({each.label: each for each in learned}.values())
        pictures = figures.heat_figures(
            model, shown, model.predict([each.sample for each in shown], quiet), quiet, folder
        )
    report = Report(
        summary=wording.summary(learned, test, int(matrix.trace()), class_scores),
        notes=wording.reliance_notes(metrics)
        + wording.class_notes(learned, test, class_scores)
        + split.notes
        + model.notes,
        metrics=metrics,
        classes=class_scores,
        confusion=matrix.tolist(),
        figures=pictures,
    )
    manifest = Manifest(
        kind=order.method.kind,
        method=order.method.name,
        method_version=order.method.version,
        params=params.model_dump(mode="json"),
        classes=model.classes,
        crops=dict(order.crops),
        fitted=model.save(folder),
        dataset=order.dataset,
        dataset_version=order.dataset_version,
        split=order.split,
        device=context.device,
        libraries=_library_versions(),
        trained_at=datetime.now(UTC),
    )
    write_manifest(folder, manifest)
    return Trained(manifest, report, split.subsets, dict(zip(test_rows, answers, strict=True)))


def _class_scores(
    classes: Sequence[str], matrix: np.ndarray, learned: Sequence[Example], test: Sequence[Example]
) -> list[ClassScore]:
    in_training, in_test = (Counter(example.label for example in each) for each in (learned, test))
    return [
        ClassScore(
            name=name,
            train_images=in_training[name],
            test_images=in_test[name],
            precision=right / answered if answered else None,
            recall=right / in_test[name] if in_test[name] else None,
        )
        for name, right, answered in zip(classes, matrix.diagonal(), matrix.sum(0), strict=True)
    ]


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
