from uuid import UUID

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from graticule.accounts.access import abilities, find
from graticule.accounts.models import Project
from graticule.datasets.models import Dataset
from graticule.inspections.api.predictions import called_model
from graticule.inspections.batches import counts_of
from graticule.inspections.masters import offered
from graticule.inspections.models import Batch, Inspection
from graticule.jobs import status
from graticule.paging import newest_first

_NAMINGS = {
    "": "Nothing",
    "specimen/*": "Each folder is a specimen",
    "lot/*": "Each folder is a lot",
    "lot/specimen/*": "Lots, with specimens inside",
    "serial": "Each file's name is a serial",
    "lot/serial": "Lots, with files named by serial",
}


@require_GET
def new_batch(request: HttpRequest, pk: UUID) -> HttpResponse:
    model = called_model(request, pk, None)
    context = {
        "model": model,
        "project": model.project,
        "namings": _NAMINGS,
        "masters": offered(model.project_id),
        "datasets": Dataset.objects.filter(project=model.project_id, binned_at=None)
        .exclude(version=None)
        .order_by("name"),
    }
    return render(request, "inspections/new_batch.html", context)


@require_GET
def batch(request: HttpRequest, pk: UUID) -> HttpResponse:
    batch = find(request, Batch.objects.select_related("project", "job", "model"), pk)
    context = {
        "batch": batch,
        "job": batch.job,
        "project": batch.project,
        "can": abilities(request, batch.project_id),
        "counts": counts_of(batch),
        "time_left": status.time_left(batch.job),
        "waiting_for": None if batch.job.awaits_children else status.waiting_for(batch.job),
    }
    results = Inspection.objects.answered().brief().filter(batch=batch)
    return render(request, "inspections/batch.html", context | newest_first(request, results))


@require_GET
def batches(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    rows = (
        Batch.objects.filter(project=project)
        .annotate(state=F("job__state"), awaits_children=F("job__awaits_children"), model_name=F("model__name"))
        .only("name", "created_at")
    )
    return render(request, "inspections/batches.html", {"project": project} | newest_first(request, rows))
