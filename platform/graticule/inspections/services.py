import time
from dataclasses import dataclass
from typing import IO

from django.conf import settings
from django.db import transaction
from django.db.models import FloatField, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from graticule.accounts.models import User
from graticule.files.services import Content, keep
from graticule.inspections.models import Inspection
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, Task
from graticule.jobs.watching import wait_for
from graticule.registry.models import TrainedModel
from graticule_domain.geometry import Box
from graticule_domain.results import Classification


@dataclass(frozen=True)
class Finding:
    """What a worker made of an inspection's image."""

    answer: Classification
    width: int
    height: int
    crop: Box
    preview_sha256: str
    preview_type: str
    heat_png: bytes
    stated_um_per_px: float | None


def request_inspection(
    *, model: TrainedModel, user: User, image: IO[bytes], name: str, **details: object
) -> Inspection:
    """`details` are the scale, specimen, lot and serial."""
    content = Content.of(image)
    keep([content])
    with transaction.atomic():
        job = jobs.submit(
            project_id=model.project_id,
            user_id=user.pk,
            task=Task.PREDICT,
            queue=Queue.INFER,
            title=f"Classify {name}",
            method=model.method,
        )
        return Inspection.objects.create(
            project_id=model.project_id, model=model, job=job, image_name=name, original_id=content.sha256, **details
        )


def await_answer(inspection: Inspection, deadline: float | None) -> Inspection | None:
    """The answered inspection, or None if its job failed or is still open. `deadline` is on `time.monotonic`."""
    wait_for(inspection.job, settings.PREDICT_WAIT_SECONDS if deadline is None else deadline - time.monotonic())
    if deadline is not None and time.monotonic() >= deadline:
        _mark_late(inspection)
    return Inspection.objects.answered().filter(pk=inspection.pk).first()


def record_finding(inspection: Inspection, finding: Finding) -> None:
    Inspection.objects.filter(pk=inspection.pk).update(
        answer=finding.answer.model_dump(),
        width=finding.width,
        height=finding.height,
        crop=finding.crop,
        preview=finding.preview_sha256,
        preview_type=finding.preview_type,
        heat_png=finding.heat_png,
        um_per_px=Coalesce("um_per_px", Value(finding.stated_um_per_px, FloatField())),
        updated_at=timezone.now(),
    )


def discard_unanswered(*, job: Job, **signal: object) -> None:
    Inspection.objects.filter(job=job, answer__isnull=True).delete()


@transaction.atomic
def _mark_late(inspection: Inspection) -> None:
    # The job's lock decides between this and a worker that is publishing right now.
    job = Job.objects.select_for_update().get(pk=inspection.job_id)
    row = Inspection.objects.filter(pk=inspection.pk)
    answer = Classification.model_validate(row.values_list("answer", flat=True).first() or {})
    reasons = [*answer.reasons, "The deadline ran out before the model had answered."]
    row.update(answer=answer.model_copy(update={"reasons": reasons}).model_dump(), updated_at=timezone.now())
    jobs.cancel(job)
