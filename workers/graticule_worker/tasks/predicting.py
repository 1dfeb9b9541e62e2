"""Answers waiting predictions, in one batch for each model."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from django.conf import settings
from django.db import transaction

from graticule.files.services import Content, keep, local_path
from graticule.inspections.models import Inspection
from graticule.inspections.services import Finding, record_finding
from graticule.jobs import leases
from graticule.registry.models import TrainedModel
from graticule_vision.context import Context
from graticule_vision.devices import best_device
from graticule_vision.images.data_bar import find_field
from graticule_vision.images.decoding import Picture, read_single_picture
from graticule_vision.images.previews import heat_layer_png, overview, preview
from graticule_vision.methods.interface import Explained
from graticule_vision.samples import Sample
from graticule_worker.attempts import Attempt
from graticule_worker.model_cache import LoadedModel, ModelCache

# Decoded images wait in memory for their batch, so a few very large ones close it early.
_BATCH_BYTES = 256 << 20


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
        self._models = ModelCache(self._context)

    def warm_newest(self) -> None:
        if newest := TrainedModel.objects.order_by("-created_at").values_list("pk", flat=True).first():
            self._models.get(newest)

    def run(self, attempts: Sequence[Attempt]) -> None:
        by_job = {attempt.job.pk: attempt for attempt in attempts}
        by_model = defaultdict(list)
        for inspection in Inspection.objects.filter(job__in=by_job).only("job_id", "model_id", "original_id"):
            by_model[inspection.model_id].append((by_job[inspection.job_id], inspection))
        for model_id, asked in by_model.items():
            try:
                self._answer_all(self._models.get(model_id), asked)
            except Exception as error:
                # Jobs that have already ended are no longer held, so this passes them by.
                for attempt, _ in asked:
                    attempt.settle(error)

    def _answer_all(self, model: LoadedModel, asked: Sequence[tuple[Attempt, Inspection]]) -> None:
        batch: list[_Opened] = []
        for attempt, inspection in asked:
            with attempt.guarded():
                batch.append(_open(attempt, inspection, model))
            if sum(each.picture.pixels.nbytes for each in batch) > _BATCH_BYTES:
                self._answer(model, batch)
                batch = []
        if batch:
            self._answer(model, batch)

    def _answer(self, model: LoadedModel, batch: Sequence[_Opened]) -> None:
        explained = model.predictor.explain([each.sample for each in batch], self._context)
        findings = [_finding(*pair) for pair in zip(batch, explained, strict=True)]
        # One commit for the batch; each job still stands or falls alone.
        with transaction.atomic():
            for opened, finding in zip(batch, findings, strict=True):
                with contextlib.suppress(leases.LeaseLost):
                    leases.publish(opened.attempt.job, partial(_write, opened.inspection, finding))


def _open(attempt: Attempt, inspection: Inspection, model: LoadedModel) -> _Opened:
    with local_path(inspection.original_id) as path:
        picture = read_single_picture(path)
    sample = Sample(inspection.original_id, find_field(picture.pixels, model.manifest.crops), lambda: picture.pixels)
    return _Opened(attempt, inspection, picture, sample)


def _finding(opened: _Opened, explained: Explained) -> Finding:
    picture, shown = opened.picture, opened.inspection.original_id
    rendered, preview_type = preview(picture, overview(picture))
    if rendered:
        keep([content := Content.of(rendered)])
        shown = content.sha256
    stated = picture.scale.um_per_px if picture.scale else None
    heat_png = heat_layer_png(explained.heat)
    return Finding(
        explained.answer, picture.width, picture.height, opened.sample.crop, shown, preview_type, heat_png, stated
    )


def _write(inspection: Inspection, finding: Finding) -> dict[str, str]:
    record_finding(inspection, finding)
    return {"inspection": str(inspection.pk)}
