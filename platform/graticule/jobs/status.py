"""Why a job waits, and for how long it will run."""

from datetime import timedelta

from django.utils import timezone

from graticule.jobs.leases import ready_jobs
from graticule.jobs.models import OPEN_STATES, Job, State, Worker
from graticule_domain.names import counted


def waiting_for(job: Job) -> str | None:
    if job.state != State.QUEUED:
        return None
    if job.awaits_children:
        return f"Waiting for {counted(job.children.filter(state__in=OPEN_STATES).count(), 'part')} to finish."
    workers = list(Worker.objects.live().filter(queue=job.queue))
    if not workers:
        return f"No worker is serving the {job.queue} queue. If none is starting up, ask an admin to start one."
    if job.method and not any(job.method in worker.methods for worker in workers):
        return f"No worker offers {job.method}. Ask an admin to start one that does."
    if job.step:
        return job.step
    if ahead := ready_jobs().filter(queue=job.queue, created_at__lt=job.created_at).count():
        return f"Waiting behind {counted(ahead, 'earlier job')}."
    return "Next in line for a worker."


def time_left(job: Job) -> timedelta | None:
    if job.state != State.RUNNING or job.started_at is None or job.progress < 0.03:
        return None
    return (timezone.now() - job.started_at) * (1 - job.progress) / job.progress
