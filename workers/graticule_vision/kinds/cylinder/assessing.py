"""Tests a cylinder model and writes its report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graticule_domain.names import counted
from graticule_domain.reports import CylinderMetrics, CylinderReport, DefectScore
from graticule_domain.verdicts import Verdict
from graticule_vision.context import Context
from graticule_vision.kinds.cylinder import figures
from graticule_vision.kinds.cylinder.inspector import ScanInspector
from graticule_vision.kinds.cylinder.material import is_defective, is_pair
from graticule_vision.kinds.cylinder.testing import PatchClassifier, Tested, try_scan
from graticule_vision.kinds.cylinder.trials import f_score
from graticule_vision.kinds.interface import Outcome
from graticule_vision.kinds.splitting import classes_in
from graticule_vision.samples import Example

strata = classes_in


def assess(
    model: ScanInspector, learned: Sequence[Example], test: Sequence[Example], context: Context, folder: Path
) -> tuple[CylinderReport, list[Outcome]]:
    tested, outcomes, spotter = list[Tested](), [], model.spotter
    good, bad, ready = list[float](), list[float](), list[Example]()
    for number, example in enumerate(test):
        step = context.at(number / len(test), "Testing")
        if is_pair(example):
            tested.append(each := try_scan(model, example, step))
            outcomes.append(each.outcome)
            good, bad = good + each.good_patches, bad + each.bad_patches
        elif example.label and isinstance(spotter, PatchClassifier):
            ready.append(example)
            (bad if is_defective(example) else good).append(score := spotter.score_ready_cut(example, step))
            said = "defect" if score >= 0.5 else "ok"
            outcomes.append(Outcome(f"Answered {said}", score if is_defective(example) else 1 - score, False))
        else:
            outcomes.append(Outcome("Not tested: it has no master", None, True))
    metrics = _metrics(tested, np.array(good), np.array(bad))
    drawn = figures.mistakes(tested, folder)
    if isinstance(spotter, PatchClassifier):
        plates = [plate for each in tested for plate in each.close_ups["found"] + each.close_ups["missed"]]
        drawn += spotter.views(
            plates, (ready or [each for each in learned if each.label])[:50], context.at(1, "Testing"), folder
        )
    report = CylinderReport(
        summary=_summary(tested, metrics, len(ready)),
        notes=_notes(tested, metrics),
        metrics=metrics,
        classes=_classes(tested, learned),
        threshold=model.threshold,
        working_points=model.working_points,
        figures=drawn,
        curve=list(context.journal.curve),
    )
    return report, outcomes


def _share(flags: Sequence[bool]) -> float | None:
    return float(np.mean(flags)) if flags else None


def _metrics(tested: Sequence[Tested], good: np.ndarray, bad: np.ndarray) -> CylinderMetrics:
    patch_accuracy = ((good < 0.5).mean() + (bad >= 0.5).mean()) / 2 if len(good) and len(bad) else None
    if tested:
        found, false = sum(len(each.pairs) for each in tested), sum(len(each.false) for each in tested)
        labelled, megapixels = (
            sum(len(each.truth) for each in tested),
            sum(each.example.sample.crop.area for each in tested) / 1e6,
        )
    else:
        found, false, labelled, megapixels = (
            int((bad >= 0.5).sum()),
            int((good >= 0.5).sum()),
            len(bad),
            len(good) / 100,
        )
    errors = [each.error_px for each in tested if each.error_px is not None]
    return CylinderMetrics(
        f_score=f_score(found, labelled, false),
        precision=found / (found + false) if found + false else None,
        recall=found / labelled if labelled else None,
        type_accuracy=_share(
            [said.label == true.label for each in tested if each.knows_types for said, true in each.pairs]
        ),
        false_alarms_per_100_mpx=100 * false / megapixels if megapixels else None,
        clean_pass_rate=_share([each.verdict == Verdict.PASS for each in tested if not each.truth]),
        false_pass_rate=_share([each.verdict == Verdict.PASS for each in tested if each.truth]),
        review_rate=_share([each.verdict == Verdict.REVIEW for each in tested]),
        patch_accuracy=patch_accuracy,
        registration_error_px=np.median(errors) if errors else None,
    )


def _classes(tested: Sequence[Tested], learned: Sequence[Example]) -> list[DefectScore]:
    trained = Counter(each.label for example in learned for each in example.objects or ())
    truth, missed = (
        Counter(spot.label for each in tested for spot in getattr(each, name)) for name in ("truth", "missed")
    )
    mistyped = Counter(
        true.label for each in tested if each.knows_types for said, true in each.pairs if said.label != true.label
    )
    return [
        DefectScore(
            name=name,
            train_objects=trained[name],
            test_objects=truth[name],
            missed=missed[name],
            mistyped=mistyped[name],
        )
        for name in sorted(trained | truth)
    ]


def _summary(tested: Sequence[Tested], metrics: CylinderMetrics, patches: int) -> str:
    if tested:
        found, labelled = sum(len(each.pairs) for each in tested), sum(len(each.truth) for each in tested)
        alarms = counted(sum(len(each.false) for each in tested), "false alarm")
        start = f"Found {found:,} of {counted(labelled, 'defect')}, with {alarms}," if labelled else f"Raised {alarms}"
        return f"{start} on {counted(len(tested), 'scan')} whose masters it had not seen."
    if metrics.patch_accuracy is not None:
        return (
            f"Right on {metrics.patch_accuracy:.1%} of {patches:,} test patches, with good and defective ones "
            "weighed alike."
        )
    return "Untested: no labelled scan was held out, so nothing is known about how many real defects it misses."


def _notes(tested: Sequence[Tested], metrics: CylinderMetrics) -> list[str]:
    notes = []
    if passed := sum(each.verdict == Verdict.PASS for each in tested if each.truth):
        notes.append(f"It passed {counted(passed, 'test scan')} with a defect. Do not run it unattended.")
    if metrics.type_caution:
        notes.append(metrics.type_caution)
    if 0 < (megapixels := sum(each.example.sample.crop.area for each in tested) / 1e6) < 100:
        notes.append(
            f"The test scans have {megapixels:.1f} megapixels, so their false alarms in 100 are a rough guess."
        )
    if tested and metrics.clean_pass_rate is None:
        notes.append("No test scan is free of defects, so it is not known how often a good cylinder passes.")
    if tested and metrics.recall is None:
        notes.append("No test scan has a labelled defect, so it is not known how many it misses.")
    if not tested and metrics.patch_accuracy is not None:
        notes.append("It was tested on patches only. A gigapixel scan has 100,000 of them, nearly all good.")
    return notes
