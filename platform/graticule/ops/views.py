from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from graticule.accounts.access import require_admin
from graticule.jobs.models import OPEN_STATES, Job, Queue, State, Worker

_JOBS_SHOWN = 30


@require_GET
def queues(request: HttpRequest) -> HttpResponse:
    require_admin(request)
    open_jobs = Job.objects.filter(state__in=OPEN_STATES)
    counts = {
        (queue, state): count for queue, state, count in open_jobs.values_list("queue", "state").annotate(Count("pk"))
    }
    workers = list(Worker.objects.live().order_by("name"))
    context = {
        "queues": [
            {
                "name": queue,
                "queued": counts.get((queue, State.QUEUED), 0),
                "running": counts.get((queue, State.RUNNING), 0),
                "workers": [worker for worker in workers if worker.queue == queue],
            }
            for queue in Queue.values
        ],
        "open_jobs": open_jobs.order_by("created_at")[:_JOBS_SHOWN],
        "failed_jobs": Job.objects.filter(state=State.FAILED).order_by("-created_at")[:_JOBS_SHOWN],
    }
    return render(request, "ops/queues.html", context)
