"""Starting and ending jobs."""

import logging
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from graticule.accounts.models import User
from graticule.files.cleanup import remove_if_unused
from graticule.jobs import broker, ends
from graticule.jobs.models import LONG_TASKS, OPEN_STATES, Job, JobEvent, Priority, Queue, State, Task
from graticule.jobs.scheduling import next_turn
from graticule.jobs.signals import job_abandoned, job_ended
from graticule.logs import request_id
from graticule_domain.errors import Conflict, Overloaded, Refusal

_REPEATABLE = (Task.IMPORT, Task.TRAIN, Task.EXPORT, Task.SUGGEST, Task.EXPLORE, Task.ONNX)
_RETRY_WITHIN = timedelta(days=7)
log = logging.getLogger(__name__)


def submit(
    *,
    project_id: UUID,
    user_id: int,
    task: Task,
    queue: Queue,
    title: str,
    payload: dict[str, Any] | None = None,
    method: str = "",
    method_version: int = 0,
    needs_gpu: bool = False,
    parent: Job | None = None,
) -> Job:
    if parent:
        Job.objects.filter(pk=parent.pk).update(parts=F("parts") + 1)
    else:
        _check_backlog(project_id, queue)
    job = Job.objects.create(
        project_id=project_id,
        created_by_id=user_id,
        task=task,
        queue=queue,
        title=title,
        payload=payload or {},
        method=method,
        method_version=method_version,
        needs_gpu=needs_gpu,
        parent=parent,
        request_id=parent.request_id if parent else request_id(),
        priority=parent.priority if parent else Priority.NORMAL if task in LONG_TASKS else Priority.HIGH,
        turn=next_turn(project_id, queue),
    )
    # It is read from the row when it is needed.
    del job.turn
    wake_on_commit(queue)
    return job


def cancel(job: Job) -> bool:
    """Ends the job and its children at once; their workers can write nothing more. False if it had already ended."""
    return end(job, Job.objects.filter(pk=job.pk, state__in=OPEN_STATES), State.CANCELLED)


def finish_early(job: Job) -> None:
    """Asks a training to stop learning, and to test and publish the best model that it has had."""
    if job.is_open and not job.curve:
        raise Refusal("The job has no model to keep yet. Wait until it plots its loss, or cancel it.")
    Job.objects.filter(pk=job.pk, state__in=OPEN_STATES).update(finish_now=True)


@transaction.atomic
def end(job: Job, row: QuerySet[Job], state: State, **fields: Any) -> bool:
    """Ends the job if `row`, which selects it under some condition, still does."""
    # Children end one at a time, so that exactly one of them sees that it is the last.
    parent = Job.objects.select_for_update().get(pk=job.parent_id) if job.parent_id else None
    cleared = {"lease_until": None, "awaits_children": False, "step": "", "checkpoint": None}
    # Bad input would only fail again, but a training may also lack something that an admin can supply.
    may_pass = state == State.FAILED and (bool(fields["traceback"]) or job.task == Task.TRAIN)
    can_retry = may_pass and parent is None and job.task in _REPEATABLE
    if not row.update(state=state, finished_at=Now(), can_retry=can_retry, **cleared, **fields):
        return False
    job.state, job.error, job.result = state, fields.get("error", ""), fields.get("result")
    if state != State.SUCCEEDED:
        if not can_retry:
            job_abandoned.send(Job, job=job)
        for child in job.children.filter(state__in=OPEN_STATES):
            cancel(child)
    if parent:
        _count_part(parent)
    else:
        job_ended.send(Job, job=job)
        transaction.on_commit(ends.announce)
        if job.task in LONG_TASKS:
            log.info("The %s job has ended: %s.", job.task, state, extra={"job_id": str(job.pk)})
    if job.queue in (Queue.BULK, Queue.TRAIN):
        _drop_files(job)
    return True


@transaction.atomic
def retry(job: Job, by: User) -> None:
    fresh = {"error": "", "traceback": "", "crashes": 0, "progress": 0, "curve": [], "finish_now": False}
    if not Job.objects.filter(pk=job.pk, can_retry=True).update(
        state=State.QUEUED, can_retry=False, finished_at=None, turn=next_turn(job.project_id, job.queue), **fresh
    ):
        if Job.objects.get(pk=job.pk).is_open:
            raise Conflict("It is already queued or running.")
        raise Conflict("Only a failed job whose input is still kept can be retried. Start it afresh.")
    note(job, f"{by.username} retried it, after this failure: {job.error}")
    wake_on_commit(job.queue)


@transaction.atomic
def set_priority(job: Job, priority: Priority, by: User) -> None:
    if not Job.objects.filter(pk=job.pk, state__in=OPEN_STATES).update(priority=priority):
        raise Conflict("The job has ended, so it has no place in a queue.")
    job.children.filter(state__in=OPEN_STATES).update(priority=priority)
    note(job, f"{by.username} set its priority to {priority.label.lower()}.")


def forget_failures(failed: QuerySet[Job]) -> None:
    """Lets go of the inputs that were kept for a retry."""
    for job in failed.filter(state=State.FAILED, can_retry=True):
        with transaction.atomic():
            if Job.objects.filter(pk=job.pk, can_retry=True).update(can_retry=False):
                job_abandoned.send(Job, job=job)


def forget_old_failures() -> None:
    forget_failures(Job.objects.filter(finished_at__lt=Now() - _RETRY_WITHIN))


def note(job: Job, text: str) -> None:
    JobEvent.objects.create(job=job, attempt=job.attempt, worker=job.worker, text=text)
    log.info(text, extra={"job_id": str(job.pk)})


def submit_child(parent: Job, task: Task, title: str, payload: dict[str, Any]) -> Job:
    return submit(
        project_id=parent.project_id,
        user_id=parent.created_by_id,
        task=task,
        queue=Queue(parent.queue),
        title=title,
        payload=payload,
        method=parent.method,
        method_version=parent.method_version,
        needs_gpu=parent.needs_gpu,
        parent=parent,
    )


def _check_backlog(project_id: UUID, queue: Queue) -> None:
    most = settings.MOST_WAITING_PREDICTIONS if queue == Queue.INFER else settings.MOST_WAITING_JOBS
    waiting = Job.objects.filter(state=State.QUEUED, queue=queue, project=project_id)
    if (waiting if queue == Queue.INFER else waiting.filter(parent=None))[most - 1 :].exists():
        raise Overloaded(f"The project has {most:,} jobs waiting on the {queue} queue, the limit. Try again shortly.")


def _count_part(parent: Job) -> None:
    row = Job.objects.filter(pk=parent.pk)
    progress = (parent.parts_ended + 1) / (parent.parts + 1) if parent.is_open else parent.progress
    row.update(parts_ended=F("parts_ended") + 1, progress=progress)
    if row.filter(awaits_children=True, parts_ended=F("parts")).update(awaits_children=False):
        wake_on_commit(parent.queue)


def _drop_files(job: Job) -> None:
    blobs = set(job.files.values_list("blob", flat=True))
    transaction.on_commit(lambda: list(map(remove_if_unused, blobs)), robust=True)
    job.files.all().delete()


def wake_on_commit(queue: str) -> None:
    transaction.on_commit(partial(broker.send, queue))
