"""A batch gives each image a hidden row, and shares the rows out among child jobs."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Count, Min, Q

from graticule.accounts.models import User
from graticule.datasets.models import Dataset
from graticule.datasets.versions import pin_newest, unpin
from graticule.files.models import Transfer
from graticule.files.services import Content, keep
from graticule.files.transfers import release
from graticule.inspections.models import Batch, Inspection
from graticule.inspections.services import new_inspection, publish_error
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, State, Task
from graticule.registry.models import TrainedModel
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind
from graticule_domain.names import counted
from graticule_domain.verdicts import Verdict

IMAGES_A_PART = 64
UNFINISHED = "The batch did not finish"


@transaction.atomic
def start_batch(
    *, model: TrainedModel, user: User, source: Transfer | Dataset, name: str, naming: str, **details: Any
) -> Batch:
    """`details` are as for a single inspection."""
    job = jobs.submit(
        project_id=model.project_id,
        user_id=user.pk,
        task=Task.BATCH,
        queue=Queue.BULK,
        title=f"Batch {name}",
        **model.needs,
        payload={"model": str(model.pk)},
    )
    if isinstance(source, Dataset) and not pin_newest(source, job).image_count:
        raise Refusal("The dataset has no images. Add some.")
    return Batch.objects.create(
        project_id=model.project_id,
        job=job,
        model=model,
        name=name,
        transfer=source if isinstance(source, Transfer) else None,
        naming=naming,
        master_id=details.pop("master_id", None),
        stored_master=details.pop("stored_master", None),
        details=details,
    )


def add_images(batch: Batch, images: Sequence[dict[str, Any]], files_taken: int) -> None:
    """Each is the fields of an inspection. One with an `error` is not sent to the model."""
    stored_master_id = Batch.objects.values_list("stored_master", flat=True).get(pk=batch.pk)
    shared = batch.details | {"batch": batch, "master_id": batch.master_id, "job": batch.job}
    rows = [
        new_inspection(batch.model, **shared | each, stored_master_id=None if "master_id" in each else stored_master_id)
        for each in images
    ]
    sound, size = (
        [each for each in rows if not each.error],
        IMAGES_A_PART if batch.model.kind == Kind.CLASSIFICATION else 1,
    )
    for first in range(0, len(sound), size):
        _give_job(batch.job, sound[first : first + size])
    Inspection.objects.bulk_create(rows)
    for row in rows:
        if row.error:
            publish_error(row, row.error)
    Batch.objects.filter(pk=batch.pk).update(files_taken=files_taken)


def counts_of(batch: Batch) -> dict[str, int]:
    return batch.results.aggregate(
        images=Count("pk"),
        answered=Count("pk", filter=~Q(headline="")),
        passed=Count("pk", filter=Q(final_verdict=Verdict.PASS)),
        failed=Count("pk", filter=Q(final_verdict=Verdict.FAIL)),
        to_review=Count("pk", filter=Q(awaits_review=True)),
        errors=Count("pk", filter=~Q(error="")),
    )


def settle_unanswered(*, job: Job, **signal: object) -> None:
    """The images of a job that has failed or was cancelled."""
    if job.task == Task.BATCH:
        _hold_up_lots(Batch.objects.get(job=job))
    if job.task not in (Task.PREDICT, Task.CLASSIFY):
        return
    unanswered = Inspection.objects.filter(job=job, headline="")
    if not Job.objects.filter(pk=job.parent_id, finished_at=None).exists():  # type: ignore[misc]
        # A lot or specimen must not pass without an image that was sent for it.
        if job.state == State.FAILED and (
            row := unanswered.filter(batch=None).exclude(lot_key="", specimen_key="").first()
        ):
            publish_error(row, job.error)
        unanswered.delete()
    elif len(rows := list(unanswered)) > 1 and job.state == State.FAILED:
        # Each is tried alone, so that the one at fault takes no other with it.
        assert job.parent
        for row in rows:
            _give_job(job.parent, [row])
        Inspection.objects.bulk_update(rows, ["job"])
    else:
        for row in rows:
            publish_error(row, job.error or "Its inspection was cancelled.")


def release_source(*, job: Job, **signal: object) -> None:
    if job.task == Task.BATCH:
        batch = Batch.objects.get(job=job)
        Batch.objects.filter(pk=batch.pk).update(transfer=None)
        release(batch.transfer_id)
        unpin(job=job)


def _hold_up_lots(batch: Batch) -> None:
    """One result to review for each lot, or specimen with no lot, that an unfinished batch may have had more of."""
    rows = batch.results.filter(headline="") if batch.is_listed else batch.results.all()
    names = [
        {name: each}
        for name, some in (("lot", rows), ("specimen", rows.filter(lot_key="")))
        for each in some.values(f"{name}_key").annotate(name=Min(name)).values_list("name", flat=True)
        if each.strip()
    ]
    if names:
        keep([nothing := Content.of(b"")])
        left = f"{'' if batch.is_listed else 'at least '}{counted(batch.results.filter(headline='').count(), 'image')}"
        error = f"{UNFINISHED}, and left {left} uninspected. Send those again, and then set this aside."
        shared = {"image_name": batch.name, "original_id": nothing.sha256, "error": error, "serial": ""}
        add_images(batch, [shared | {"lot": "", "specimen": ""} | each for each in names], batch.files_taken)


def _give_job(parent: Job, rows: Sequence[Inspection]) -> None:
    task = Task.CLASSIFY if rows[0].kind == Kind.CLASSIFICATION else Task.PREDICT
    job = jobs.submit_child(
        parent, task, f"Inspect {rows[0].title if len(rows) == 1 else counted(len(rows), 'image')}", {}
    )
    for row in rows:
        row.job = job
