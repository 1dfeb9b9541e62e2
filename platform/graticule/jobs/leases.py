"""A worker's hold on a job. Every write names the attempt, so a worker that has lost its lease can write nothing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Expression, F, Q, QuerySet
from django.db.models.functions import Now

from graticule.jobs import services
from graticule.jobs.models import Job, State

MOST_CRASHES = 3


class LeaseLost(Exception):
    """The job was cancelled, or has gone to another attempt."""


def ready_jobs() -> QuerySet[Job]:
    return Job.objects.filter(Q(not_before=None) | Q(not_before__lte=Now()), state=State.QUEUED, awaits_children=False)


@transaction.atomic
def claim(*, worker: str, queue: str, methods: Collection[str], limit: int = 1) -> list[Job]:
    """Takes the best waiting jobs that this worker can run. All scheduling policy is in this query."""
    best = ready_jobs().filter(queue=queue, method__in=["", *methods]).order_by("created_at")
    jobs = list(best.select_for_update(skip_locked=True)[:limit])
    # A job that has killed a worker goes alone, so that it cannot take the same neighbours down again.
    jobs = jobs[:1] if any(job.crashes for job in jobs) else jobs
    if jobs:
        Job.objects.filter(pk__in=[job.pk for job in jobs], state=State.QUEUED).update(
            state=State.RUNNING, attempt=F("attempt") + 1, worker=worker, lease_until=_lease_end(), started_at=Now()
        )
    for job in jobs:
        job.state, job.attempt = State.RUNNING, job.attempt + 1
    return jobs


def heartbeat(job: Job, **fields: Any) -> None:
    """Extends the lease, and may carry `progress` and `step`."""
    if not _held(job).update(lease_until=_lease_end(), **fields):
        raise LeaseLost


@contextmanager
def holding(job: Job) -> Iterator[None]:
    """A transaction that happens only while the lease holds, and during which it cannot be taken away."""
    with transaction.atomic():
        if job.parent_id:
            Job.objects.select_for_update().get(pk=job.parent_id)
        heartbeat(job)
        yield


def publish(job: Job, write: Callable[[], dict[str, Any]], **fields: Any) -> None:
    """Runs `write`, which makes the job's rows and returns its result, and ends the job, in one transaction."""
    with holding(job):
        services.end(job, _held(job), State.SUCCEEDED, result=write(), progress=1, **fields)


def fail(job: Job, error: str, traceback: str = "") -> None:
    services.end(job, _held(job), State.FAILED, error=error, traceback=traceback)


def hand_back(job: Job, reason: str = "", delay_seconds: float = 0) -> None:
    """Requeues a job that was stopped through no fault of its own."""
    _requeue(job, _held(job), step=reason, not_before=Now() + timedelta(seconds=delay_seconds))


def await_children(job: Job, submit_children: Callable[[], Sequence[Job]]) -> None:
    """Frees the worker until the children have ended; the job then runs again as a new attempt."""
    with holding(job):
        _requeue(job, _held(job), awaits_children=bool(submit_children()))


def crashed(job: Job, cause: str) -> None:
    """Counts the death of the job's process against it."""
    _count_crash(job, _held(job), cause)


def requeue_expired() -> None:
    expired = Job.objects.filter(state=State.RUNNING, lease_until__lt=Now())
    for job in expired:
        _count_crash(job, expired.filter(pk=job.pk, attempt=job.attempt), "its worker stopped answering")


def _count_crash(job: Job, row: QuerySet[Job], cause: str) -> None:
    if job.crashes + 1 < MOST_CRASHES:
        _requeue(job, row, crashes=F("crashes") + 1)
    else:
        error = f"The job was given up after {MOST_CRASHES} tries: {cause}. Ask an admin to check the worker's memory."
        services.end(job, row, State.FAILED, error=error, traceback=cause, crashes=F("crashes") + 1)


def _requeue(job: Job, row: QuerySet[Job], step: str = "", **fields: Any) -> None:
    if row.update(state=State.QUEUED, lease_until=None, progress=0, step=step, **fields):
        services.wake_on_commit(job.queue)


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, state=State.RUNNING)


def _lease_end() -> Expression:
    # The database's clock, because the workers' clocks may disagree.
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)
