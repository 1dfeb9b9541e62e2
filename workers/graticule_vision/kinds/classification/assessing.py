"""Tests a classifier and writes its report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graticule_domain.reports import ClassificationMetrics, ClassificationReport, ClassScore
from graticule_vision.context import Context
from graticule_vision.kinds.classification import figures, scoring, wording
from graticule_vision.kinds.classification.timing import ms_an_image
from graticule_vision.kinds.interface import Outcome
from graticule_vision.kinds.splitting import units
from graticule_vision.methods.interface import Explainer, Studied
from graticule_vision.samples import Example


def strata(example: Example) -> list[str]:
    return [example.label]


def assess(
    model: Explainer, learned: Sequence[Example], test: Sequence[Example], context: Context, folder: Path
) -> tuple[ClassificationReport, list[Outcome]]:
    answers = model.predict([each.sample for each in test], context.part(0, 0.9))
    classes = sorted({each.label for each in (*learned, *test)})
    truth = [each.label for each in test]
    matrix = scoring.confusion(classes, truth, answers)
    class_scores = _class_scores(classes, matrix, learned, test)
    quiet = context.at(0.9, "Writing the report")
    if test:
        metrics = scoring.metrics(matrix, truth, answers, units(test, [True] * len(test)))
        pictures = [figures.confusion_figure(classes, matrix, folder)]
        pictures += figures.heat_figures(model, test, answers, quiet, folder)
    else:
        metrics = ClassificationMetrics()
        shown = list({each.label: each for each in learned}.values())
        pictures = figures.heat_figures(
            model, shown, model.predict([each.sample for each in shown], quiet), quiet, folder
        )
    report = ClassificationReport(
        summary=wording.summary(learned, test, int(matrix.trace()), class_scores) + wording.review_notice(metrics),
        notes=wording.reliance_notes(metrics) + wording.class_notes(learned, test, class_scores),
        metrics=metrics,
        classes=class_scores,
        confusion=matrix.tolist(),
        figures=pictures,
    )
    if isinstance(model, Studied):
        more = {
            "leaderboard": model.leaderboard,
            "search": model.search,
            "figures": pictures + model.figures(learned, test, answers, folder),
            "metrics": metrics.model_copy(update={"ms_an_image": ms_an_image(model, learned, quiet)}),
        }
        report = report.model_copy(update=more)
    return report, [Outcome(each.label or "", each.score, each.needs_review) for each in answers]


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
