"""Tests a segmentation model and writes its report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.stats

from graticule_domain.names import counted
from graticule_domain.reports import Figure, ObjectClassScore, SegmentationMetrics, SegmentationReport
from graticule_domain.results import Segmentation
from graticule_vision.context import Context
from graticule_vision.formats.outlines import to_region
from graticule_vision.kinds import outlined, wording
from graticule_vision.kinds.interface import Outcome
from graticule_vision.kinds.matching import Matching, average_precisions, match, mean_precisions
from graticule_vision.kinds.splitting import classes_in
from graticule_vision.measure.fields import regions_of
from graticule_vision.methods.interface import Predictor
from graticule_vision.samples import Example

_MOST_FIGURES = 8
_UNTESTED_FIGURES = 3
_FEWEST_TEST_OBJECTS = 100


@dataclass(frozen=True)
class _Tested:
    example: Example
    matching: Matching
    needs_review: bool


strata = classes_in


def assess(
    model: Predictor[Segmentation], learned: Sequence[Example], test: Sequence[Example], context: Context, folder: Path
) -> tuple[SegmentationReport, list[Outcome]]:
    tested = [
        _test(model, example, context.at(0.9 * number / len(test), "Testing")) for number, example in enumerate(test)
    ]
    matchings = [each.matching for each in tested]
    metrics, classes = _metrics(tested), _class_scores(learned, matchings)
    context = context.at(0.9, "Writing the report")
    report = SegmentationReport(
        summary=_summary(learned, test, matchings),
        notes=_notes(metrics, classes, bool(test)),
        metrics=metrics,
        classes=classes,
        figures=_mistake_figures(tested, folder) if tested else _example_figures(model, learned, context, folder),
        curve=list(context.journal.curve),
    )
    scores = (mean_precisions([each]) for each in matchings)
    return report, [
        Outcome(str(each.matching), None if score is None else score[0], each.needs_review)
        for each, score in zip(tested, scores, strict=True)
    ]


def _test(model: Predictor[Segmentation], example: Example, context: Context) -> _Tested:
    (answer,) = model.predict([example.sample], context)
    truth, crowds = (
        [
            inside
            for each in example.objects or ()
            if each.crowd == crowd and (whole := to_region(each)) and (inside := whole.within(example.sample.crop))
        ]
        for crowd in (False, True)
    )
    return _Tested(example, match(regions_of(answer.objects), truth, crowds), answer.needs_review)


def _metrics(tested: Sequence[_Tested]) -> SegmentationMetrics:
    matchings = [each.matching for each in tested]
    if (precisions := mean_precisions(matchings)) is None:
        return SegmentationMetrics()
    found = [
        [region.area for region, crowded in zip(each.found, each.in_crowd[0], strict=True) if not crowded]
        for each in matchings
    ]
    truth = [[region.area for region in each.truth] for each in matchings]
    found_sizes, true_sizes = (np.sqrt(np.concatenate(each)) for each in (found, truth))

    gaps = np.array([(abs(len(a) - len(b)), abs(sum(a) - sum(b))) for a, b in zip(found, truth, strict=True)]).sum(0)
    return SegmentationMetrics(
        ap=precisions.mean(),
        ap50=precisions[0],
        ap75=precisions[5],
        count_error=gaps[0] / len(true_sizes),
        area_fraction_error=gaps[1] / sum(map(sum, truth)),
        d50_error=abs(np.median(found_sizes) / np.median(true_sizes) - 1) if len(found_sizes) else None,
        size_distribution_error=scipy.stats.ks_2samp(found_sizes, true_sizes).statistic if len(found_sizes) else None,
        review_rate=np.mean([each.needs_review for each in tested]),
    )


def _class_scores(learned: Sequence[Example], matchings: Sequence[Matching]) -> list[ObjectClassScore]:
    trained = Counter(each.label for example in learned for each in example.objects or ())
    tested, missed, false = (
        Counter(region.label for each in matchings for region in getattr(each, part))
        for part in ("truth", "missed", "false")
    )
    precisions = average_precisions(matchings) if matchings else {}
    return [
        ObjectClassScore(
            name=name,
            train_objects=trained[name],
            test_objects=tested[name],
            ap=precisions[name].mean() if name in precisions else None,
            ap50=precisions[name][0] if name in precisions else None,
            missed=missed[name],
            false=false[name],
        )
        for name in sorted(trained | tested | false)
    ]


def _summary(learned: Sequence[Example], test: Sequence[Example], matchings: Sequence[Matching]) -> str:
    if not any(each.is_labelled for each in learned) and not test:
        return "Untested: the dataset has no outlines to compare with. Check the outlines below by eye."
    if not test:
        return wording.untested(learned)
    total, missed, false = (
        sum(len(getattr(each, part)) for each in matchings) for part in ("truth", "missed", "false")
    )
    return (
        f"Found {total - missed:,} of {counted(total, 'object')}, and {counted(false, 'false one')}, in "
        f"{counted(len(test), 'test image')}{wording.independence(learned, test)}."
    )


def _notes(metrics: SegmentationMetrics, classes: Sequence[ObjectClassScore], tested: bool) -> list[str]:
    notes = []
    if metrics.caution:
        notes.append(
            "Do not act on this model's numbers unattended. Check the labels of its mistakes, and add images or "
            "minutes."
        )
    for each in classes if tested else []:
        if not each.train_objects and each.test_objects:
            notes.append(f"{each.name} has no training objects, so the model can never give that answer.")
        elif each.test_objects < _FEWEST_TEST_OBJECTS:
            notes.append(f"{each.name} has {counted(each.test_objects, 'test object')}: too few to trust its scores.")
    return notes


def _mistake_figures(tested: Sequence[_Tested], folder: Path) -> list[Figure]:
    worst = sorted(tested, key=lambda each: -len(each.matching.missed) - len(each.matching.false))[:_MOST_FIGURES]
    return [
        outlined.mistakes_figure(each.example, each.matching, [], folder / f"outlines-{number}.jpg")
        for number, each in enumerate(worst, 1)
    ]


def _example_figures(
    model: Predictor[Segmentation], learned: Sequence[Example], context: Context, folder: Path
) -> list[Figure]:
    shown = learned[:: -(-len(learned) // _UNTESTED_FIGURES)]
    return [
        outlined.outlined_figure(
            example.sample,
            [(regions_of(answer.objects), outlined.FOUND)],
            " ".join([f"{example.name}: {len(answer.objects):,} found.", *answer.reasons]),
            folder / f"outlines-{number}.jpg",
        )
        for number, (example, answer) in enumerate(
            zip(shown, model.predict([each.sample for each in shown], context), strict=True), 1
        )
    ]
