"""Tests a kit's model and writes its report."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graticule_domain.names import counted
from graticule_domain.reports import BoxScores, Figure, KitMetrics, KitReport, PartScore
from graticule_domain.results import KitAnswer
from graticule_domain.verdicts import Verdict, count_kit
from graticule_vision.context import Context
from graticule_vision.kinds import outlined
from graticule_vision.kinds.interface import Outcome
from graticule_vision.kinds.kit.answers import boxes_of, labelled_boxes
from graticule_vision.kinds.kit.inspector import Inspector
from graticule_vision.kinds.matching import Matching, average_precisions, match
from graticule_vision.kinds.splitting import classes_in
from graticule_vision.samples import Example

_MOST_FIGURES = 8
_FEWEST_PHOTOS = 20
_AT_50, _AT_75 = 0, 5


@dataclass(frozen=True)
class _Tested:
    example: Example
    answer: KitAnswer
    matching: Matching
    truth: dict[str, int]
    seconds: float

    @property
    def is_exact(self) -> bool:
        return self.answer.examined and count_kit(self.answer, self.truth).counts == self.truth

    @property
    def wrong_kits_passed(self) -> list[bool]:
        """For each kit that differs from the labels by one part, whether the photo would pass as that kit."""
        others = [
            self.truth | {name: count + step}
            for name, count in self.truth.items()
            for step in (1, -1)
            if count + step >= 0
        ]
        return [count_kit(self.answer, each).verdict == Verdict.PASS for each in others]


strata = classes_in


def assess(
    model: Inspector, learned: Sequence[Example], test: Sequence[Example], context: Context, folder: Path
) -> tuple[KitReport, list[Outcome]]:
    tested = [_test(model, each, context.at(number / len(test), "Testing")) for number, each in enumerate(test)]
    matchings = [each.matching for each in tested]
    precisions = average_precisions(matchings) if tested else {}
    parts = [
        PartScore(name=part.name, references=len(part.references), **_part_scores(part.name, matchings, precisions))
        for part in model.recipe.parts
    ]
    metrics = _metrics(tested, parts)
    report = KitReport(
        summary=_summary(tested, bool(learned)),
        notes=_notes(tested, metrics, parts),
        warnings=model.warnings,
        metrics=metrics,
        classes=parts,
        figures=_figures(tested, folder),
        curve=list(context.journal.curve),
    )
    return report, [
        Outcome(
            f"{'Counted exactly' if each.is_exact else 'Miscounted'}: {each.matching}",
            float(each.is_exact),
            each.answer.needs_review,
        )
        for each in tested
    ]


def _test(model: Inspector, example: Example, context: Context) -> _Tested:
    began = time.perf_counter()
    (answer,) = model.predict([example.sample], context)
    seconds, truth = time.perf_counter() - began, labelled_boxes(example, model.classes)
    counts = Counter(each.label for each in truth)
    return _Tested(
        example, answer, match(boxes_of(answer.objects), truth), {name: counts[name] for name in model.classes}, seconds
    )


def _part_scores(
    name: str, matchings: Sequence[Matching], precisions: dict[str, np.ndarray]
) -> dict[str, float | None]:
    labelled = sum(region.label == name for each in matchings for region in each.truth)
    found = [(each, row) for each in matchings for row, region in enumerate(each.found) if region.label == name]
    scores: dict[str, float | None] = {"test_objects": labelled}
    for level, suffix in ((_AT_50, 50), (_AT_75, 75)) if labelled else ():
        right = sum(each.partner[level, row] >= 0 for each, row in found)
        scores |= {f"map{suffix}": precisions[name][level], f"recall{suffix}": right / labelled}
        scores[f"precision{suffix}"] = right / len(found) if found else 0
    ious = [
        each.found[row].iou(each.truth[each.partner[_AT_50, row]])
        for each, row in found
        if each.partner[_AT_50, row] >= 0
    ]
    return scores | {"mean_iou": float(np.mean(ious)) if ious else None}


def _metrics(tested: Sequence[_Tested], parts: Sequence[PartScore]) -> KitMetrics:
    if not tested:
        return KitMetrics()
    known = {
        name: [value for each in parts if (value := getattr(each, name)) is not None] for name in BoxScores.model_fields
    }
    return KitMetrics(
        **{name: np.mean(values) for name, values in known.items() if values},
        exact_count_rate=np.mean([each.is_exact for each in tested]),
        pass_rate=np.mean([each.is_exact and not each.answer.needs_review for each in tested]),
        false_pass_rate=np.mean([passed for each in tested for passed in each.wrong_kits_passed]),
        review_rate=np.mean([each.answer.needs_review for each in tested]),
        seconds_per_photo=np.median([each.seconds for each in tested]),
    )


def _summary(tested: Sequence[_Tested], has_photos: bool) -> str:
    if not tested:
        cause = "no labelled photo was held out" if has_photos else "the dataset has no labelled photos"
        return (
            f"Untested: {cause}, so nothing is known about how often it is right. Add and label about "
            f"{_FEWEST_PHOTOS} photos."
        )
    exact = sum(each.is_exact for each in tested)
    silent = sum(not each.is_exact and not each.answer.needs_review for each in tested)
    return (
        f"Counted {exact:,} of {counted(len(tested), 'test photo')} exactly, and miscounted {silent:,} without "
        "asking for review."
    )


def _notes(tested: Sequence[_Tested], metrics: KitMetrics, parts: Sequence[PartScore]) -> list[str]:
    notes = []
    if metrics.caution:
        notes.append(f"{metrics.caution} Do not run it unattended.")
    if metrics.pass_rate is not None and metrics.pass_rate < 0.5:
        notes.append("Most correct kits would not pass. Try another method, more references or a plainer board.")
    if 0 < len(tested) < _FEWEST_PHOTOS:
        notes.append(f"It was tested on {counted(len(tested), 'photo')}: too few to show a false-pass rate of 1%.")
    if tested and (untested := [each.name for each in parts if not each.test_objects]):
        notes.append(f"No test photo shows: {', '.join(untested)}.")
    return notes


def _figures(tested: Sequence[_Tested], folder: Path) -> list[Figure]:
    worst = sorted(tested, key=lambda each: (each.is_exact, each.answer.needs_review))[:_MOST_FIGURES]
    return [
        outlined.mistakes_figure(each.example, each.matching, each.answer.reasons, folder / f"boxes-{number}.jpg")
        for number, each in enumerate(worst, 1)
    ]
