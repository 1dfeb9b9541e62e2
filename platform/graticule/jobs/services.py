"""Starting and ending jobs."""

from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from graticule.jobs import broker
from graticule.jobs.models import OPEN_STATES, Job, Queue, State, Task
from graticule.jobs.signals import job_abandoned


def submit(
    *,
    project_id: UUID,
    user_id: int,
    task: Task,
    queue: Queue,
    title: str,
    payload: dict[str, Any] | None = None,
    method: str = "",
    parent: Job | None = None,
) -> Job:
    job = Job.objects.create(
        project_id=project_id,
        created_by_id=user_id,
        task=task,
        queue=queue,
        title=title,
        payload=payload or {},
        method=method,
        parent=parent,
    )
    wake_on_commit(queue)
    return job


def cancel(job: Job) -> bool:
    """Ends the job and its children at once; their workers can write nothing more. False if it had already ended."""
    return end(job, Job.objects.filter(pk=job.pk, state__in=OPEN_STATES), State.CANCELLED)


@transaction.atomic
def end(job: Job, row: QuerySet[Job], state: State, **fields: Any) -> bool:
    """Ends the job if `row`, which selects it under some condition, still does."""
    if job.parent_id:
        # Children end one at a time, so that exactly one of them sees that it is the last.
        Job.objects.select_for_update().get(pk=job.parent_id)
    if not row.update(state=state, finished_at=Now(), lease_until=None, awaits_children=False, step="", **fields):
        return False
    if state != State.SUCCEEDED:
        job_abandoned.send(Job, job=job)
        for child in job.children.filter(state__in=OPEN_STATES):
            cancel(child)
    if job.parent and not job.parent.children.filter(state__in=OPEN_STATES).exists():
        Job.objects.filter(pk=job.parent.pk).update(awaits_children=False)
        wake_on_commit(job.parent.queue)
    return True


def wake_on_commit(queue: str) -> None:
    transaction.on_commit(partial(broker.send, queue))
