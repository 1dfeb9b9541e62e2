import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from graticule.accounts.models import User
from graticule.accounts.services import lock_project
from graticule.files.services import StoredFile
from graticule.inspections.changes import standing_of
from graticule.inspections.masters import Comparison
from graticule.inspections.models import Inspection, ResultPyramid
from graticule.inspections.signals import result_changed
from graticule.inspections.standing import derived_fields, name_keys
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, Task
from graticule.jobs.watching import wait_for
from graticule.registry.models import TrainedModel
from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box
from graticule_domain.kinds import Kind
from graticule_domain.results import ANSWERS, Answer
from graticule_domain.specifications import Specification
from graticule_domain.verdicts import expected_of

_LATE = "The deadline ran out before the model had answered."


@dataclass(frozen=True)
class Finding:
    """What a worker made of an inspection's image."""

    answer: Answer
    width: int
    height: int
    crop: Box
    preview_sha256: str
    preview_type: str
    um_per_px: float | None
    """The caller's, or else the one that the file states."""
    looks: Mapping[str, float]
    pixel_digest: str
    heat_png: bytes | None = None
    pyramid: tuple[str, list[int]] | None = None
    """The tiles' blob, and the offsets in it."""


def ordered_fields(
    model: TrainedModel, expected: Mapping[str, int] | None, comparison: Comparison | None
) -> dict[str, Any]:
    """What a kit is counted against, or a scan compared with, as fields of an inspection."""
    if comparison and model.kind != Kind.CYLINDER:
        raise Refusal(f"A master and its rules are for scans, and this is a {model.kind} model. Leave them out.")
    if recipe := model.recipe:
        version = model.manifest["recipe_version"]
        return {"expected": expected_of(recipe, expected), "recipe": {"name": recipe.name, "version": version}}
    if expected is not None:
        raise Refusal(f"'expected' is for kits, and this is a {model.kind} model. Leave it out.")
    return (comparison or Comparison(None, {})).fields(model) if model.kind == Kind.CYLINDER else {}


def new_inspection(model: TrainedModel, **fields: Any) -> Inspection:
    """It is not saved yet."""
    keys = name_keys(fields.get("lot", ""), fields.get("specimen", ""))
    return Inspection(project_id=model.project_id, model=model, kind=model.kind, **keys, **fields)


def request_inspection(*, model: TrainedModel, user: User, image: StoredFile, **details: Any) -> Job:
    """`details` are the scale, specimen, lot and serial, and the `ordered_fields`."""
    if model.kind == Kind.CYLINDER and "master_id" not in details:
        raise Refusal("A scan needs its master. Send the master's file with it, or name a stored master.")
    with transaction.atomic():
        job = jobs.submit(
            project_id=model.project_id,
            user_id=user.pk,
            task=Task.PREDICT,
            queue=Queue.INFER,
            title=f"Inspect {image.name}",
            **model.needs,
        )
        new_inspection(model, job=job, image_name=image.name, original_id=image.sha256, **details).save(
            force_insert=True
        )
    return job


def await_answer(job_id: UUID, deadline: float | None, is_repeat: bool = False) -> Inspection | None:
    """The answered inspection, or None if its job is open or left none. `deadline` is on `time.monotonic`."""
    wait_for(job_id, settings.PREDICT_WAIT_SECONDS if deadline is None else deadline - time.monotonic())
    if deadline is not None and time.monotonic() >= deadline:
        _mark_late(job_id, is_repeat)
    return next(iter(Inspection.objects.answered().filter(job=job_id)), None)


def publish_finding(
    inspection: Inspection, finding: Finding, specification: Specification | None = None
) -> dict[str, str]:
    """Returns its job's result."""
    inspection.um_per_px, answer = finding.um_per_px, finding.answer
    if serial := _earlier_serial(inspection, finding.pixel_digest):
        answer = answer.doubted(f"The very same picture was sent for serial {serial}. The camera may be frozen.")
    _store_answer(
        inspection,
        answer,
        specification,
        width=finding.width,
        height=finding.height,
        crop=finding.crop,
        preview_id=finding.preview_sha256,
        preview_type=finding.preview_type,
        heat_png=finding.heat_png,
        pixel_digest=finding.pixel_digest,
        um_per_px=finding.um_per_px,
        **finding.looks,
    )
    if finding.pyramid:
        ResultPyramid.objects.create(inspection=inspection, tiles_id=finding.pyramid[0], offsets=finding.pyramid[1])
    return {"inspection": str(inspection.pk)}


def publish_error(inspection: Inspection, error: str) -> None:
    """An image that has no answer goes to review, so that its lot cannot pass without it."""
    _store_answer(inspection, ANSWERS[Kind(inspection.kind)](reasons=[error]), error=error)


def _store_answer(row: Inspection, answer: Answer, specification: Specification | None = None, **fields: Any) -> None:
    before = standing_of(row)
    fields |= {"answer": answer.model_dump(mode="json"), **derived_fields(row, answer, specification)}
    vars(row).update(fields)
    Inspection.objects.filter(pk=row.pk).update(**fields)
    result_changed.send(Inspection, inspection=row, before=before)


def _earlier_serial(inspection: Inspection, pixel_digest: str) -> str | None:
    if not inspection.serial.strip():
        return None
    # Results of one project take turns here, so that of two that arrive together the second sees the first.
    lock_project(inspection.project_id)
    same = Inspection.objects.answered().filter(
        Q(pixel_digest=pixel_digest) | Q(original=inspection.original_id, page=inspection.page),
        project=inspection.project_id,
    )
    return same.exclude(serial__in=["", inspection.serial]).values_list("serial", flat=True).first()


@transaction.atomic
def _mark_late(job_id: UUID, is_repeat: bool) -> None:
    # The job's lock decides between this and a worker that is publishing right now.
    job = Job.objects.select_for_update().get(pk=job_id)
    # A repeat leaves alone an answer that the first request may have given.
    if (job.is_open or not is_repeat) and (stored := Inspection.objects.filter(job=job).first()):
        answer = ANSWERS[Kind(stored.kind)].model_validate(stored.answer or {})
        _store_answer(stored, answer if _LATE in answer.reasons else answer.doubted(_LATE))
    jobs.cancel(job)
