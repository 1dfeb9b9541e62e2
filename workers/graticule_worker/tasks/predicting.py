"""Answers waiting predictions, in one batch for each model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from graticule.files.services import local_path
from graticule.inspections.models import Inspection
from graticule.inspections.services import Finding, publish_error, publish_finding
from graticule.inspections.standards import specification_of
from graticule.jobs import leases
from graticule.jobs.models import Job, Queue, Task
from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.results import Answer
from graticule_domain.scales import with_scale_doubt
from graticule_domain.specifications import Specification
from graticule_vision.context import Context
from graticule_vision.devices import best_device
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import Picture, pixel_count, read_single_picture
from graticule_vision.images.looks import looks_of
from graticule_vision.images.previews import heat_layer_png
from graticule_vision.kinds.cylinder.inspector import ScanInspector
from graticule_vision.methods.interface import Explainer
from graticule_vision.samples import Sample
from graticule_worker.attempts import Attempt
from graticule_worker.cores import sharing_cores, take_share
from graticule_worker.model_cache import LoadedModel, ModelCache
from graticule_worker.pictures import kept_preview, kept_pyramid
from graticule_worker.tasks import large_scans, scanning

# Decoded images wait in memory for their batch, so a few very large ones close it early.
_BATCH_BYTES = 256 << 20
# Finding objects takes time by the pixel, and nothing slow may stand in front of a production line.
_MOST_QUICK_PIXELS = 16_000_000


@dataclass(frozen=True)
class _Opened:
    attempt: Attempt
    inspection: Inspection
    picture: Picture
    sample: Sample


class Predicting:
    def __init__(self) -> None:
        self.device = best_device()
        self._context = Context(settings.WEIGHTS_FOLDER, self.device)
        self.models = ModelCache(self._context)

    @sharing_cores()
    def run(self, attempts: Sequence[Attempt]) -> None:
        by_job = {attempt.job.pk: attempt for attempt in attempts}
        by_model = defaultdict(list)
        for inspection in Inspection.objects.filter(job__in=by_job).order_by("created_at"):
            by_model[inspection.model_id].append((by_job[inspection.job_id], inspection))
        for model_id, asked in by_model.items():
            try:
                model = self.models.get(model_id)
                if isinstance(model.predictor, Explainer):
                    self._classify_all(model, model.predictor, asked)
                elif isinstance(model.predictor, ScanInspector):
                    for attempt, inspection in asked:
                        self._inspect_scan(model.predictor, attempt, inspection)
                else:
                    self._find_objects(model, asked)
            except Exception as error:
                # Jobs that have already ended are no longer held, so this passes them by.
                for attempt in {attempt for attempt, _ in asked}:
                    attempt.settle(error)

    @sharing_cores()
    def examine_part(self, attempt: Attempt) -> None:
        inspection = Inspection.objects.brief().get(job=attempt.job.parent_id)
        inspector = self.models.get(inspection.model_id).predictor
        assert isinstance(inspector, ScanInspector)
        large_scans.examine_part(attempt, inspection, inspector, replace(self._context, progress=attempt.progress))

    def _inspect_scan(self, inspector: ScanInspector, attempt: Attempt, inspection: Inspection) -> None:
        with attempt.guarded():
            if scan := scanning.read_unless_large(inspection, _MOST_QUICK_PIXELS):
                context = replace(self._context, progress=attempt.progress)
                scanning.inspect(attempt, inspection, scan, inspector, context)
            elif attempt.job.queue == Queue.BULK:
                large_scans.advance(attempt, inspection, inspector)
            else:
                leases.move(attempt.job, Queue.BULK)

    def _find_objects(self, model: LoadedModel, asked: Sequence[tuple[Attempt, Inspection]]) -> None:
        """One by one: an image's tiles already fill the hardware, and each answer leaves as soon as it is ready."""
        for attempt, inspection in asked:
            with attempt.guarded(), local_path(inspection.original_id) as path:
                if attempt.job.queue == Queue.INFER and pixel_count(path) > _MOST_QUICK_PIXELS:
                    leases.move(attempt.job, Queue.BULK)
                    continue
                opened = _open(attempt, inspection, model, path)
                (answer,) = model.predictor.predict([opened.sample], replace(self._context, progress=attempt.progress))
                answer = with_scale_doubt(answer, inspection.um_per_px, opened.picture.scale)
                finding = _finding(opened, answer, pyramid=kept_pyramid(opened.picture))
                leases.publish(attempt.job, partial(publish_finding, inspection, finding))

    def _classify_all(
        self, model: LoadedModel, classifier: Explainer, asked: Sequence[tuple[Attempt, Inspection]]
    ) -> None:
        findings: dict[Attempt, list[tuple[Inspection, Finding | Refusal]]] = defaultdict(list)
        batch: list[_Opened] = []
        for number, (attempt, inspection) in enumerate(asked, 1):
            try:
                with local_path(inspection.original_id) as path:
                    batch.append(_open(attempt, inspection, model, path))
            except Refusal as refusal:
                findings[attempt].append((inspection, refusal))
            except Exception as error:
                attempt.settle(error)
            if number == len(asked) or sum(each.picture.pixels.nbytes for each in batch) > _BATCH_BYTES:
                explained = classifier.explain(
                    [each.sample for each in batch], replace(self._context, progress=take_share)
                )
                for opened, each in zip(batch, explained, strict=True):
                    heat_png = None if each.heat is None else heat_layer_png(each.heat)
                    with opened.attempt.guarded():
                        finding = _finding(opened, each.answer, heat_png=heat_png)
                        findings[opened.attempt].append((opened.inspection, finding))
                batch = []
        # One commit for them all; each job still stands or falls alone.
        specification = specification_of(asked[0][1].project_id)
        faults = {}
        with transaction.atomic():
            for attempt, found in findings.items():
                try:
                    _publish_classes(attempt.job, found, specification)
                except Exception as error:
                    faults[attempt] = error
        for attempt, fault in faults.items():
            attempt.settle(fault)


def _publish_classes(
    job: Job, found: Sequence[tuple[Inspection, Finding | Refusal]], specification: Specification
) -> None:
    def write() -> dict[str, str]:
        for inspection, finding in found:
            if isinstance(finding, Refusal):
                publish_error(inspection, finding.message)
            else:
                result = publish_finding(inspection, finding, specification)
        return result if job.task == Task.PREDICT else {}

    if job.task == Task.PREDICT and isinstance(refusal := found[0][1], Refusal):
        leases.fail(job, refusal.message)
    else:
        leases.publish(job, write)


def predict_slowly(attempt: Attempt) -> None:
    """A large image or a part of a batch, on the `bulk` queue."""
    _bulk_predicting().run([attempt])


def examine_part(attempt: Attempt) -> None:
    _bulk_predicting().examine_part(attempt)


_bulk_predicting = cache(Predicting)


def _open(attempt: Attempt, inspection: Inspection, model: LoadedModel, path: Path) -> _Opened:
    picture = read_single_picture(path, inspection.page)
    if inspection.crop:
        crop = Box(*inspection.crop)
    elif model.manifest.kind.crops_data_bars:
        crop = find_field(picture.pixels, model.manifest.crops)
    else:
        crop = Box(0, 0, picture.width, picture.height)
    sample = Sample(inspection.original_id, crop, lambda: picture.pixels, picture.um_per_px(inspection.um_per_px))
    return _Opened(attempt, inspection, picture, sample)


def _finding(opened: _Opened, answer: Answer, **more: Any) -> Finding:
    picture, sample = opened.picture, opened.sample
    shown = kept_preview(picture, opened.inspection.original_id)
    return Finding(
        answer,
        picture.width,
        picture.height,
        sample.crop,
        *shown,
        sample.um_per_px,
        looks_of(sample.field()),
        picture.digest(),
        **more,
    )
