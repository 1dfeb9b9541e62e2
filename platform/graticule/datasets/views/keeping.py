"""A project's bin, presets and exports. Their buttons call the REST routes."""

from uuid import UUID

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from graticule.accounts.access import abilities, find
from graticule.accounts.models import Project
from graticule.datasets.models import Dataset, Entry, Export


@require_GET
def bin(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    binned = Entry.objects.filter(dataset__project=project, dataset__binned_at=None, binned=True, removed_in=None)
    context = {
        "project": project,
        "can": abilities(request, pk),
        "datasets": Dataset.objects.filter(project=project, binned_at__isnull=False).order_by("-binned_at"),
        "images": binned.values_list("dataset", "dataset__name").annotate(Count("pk")).order_by("dataset__name"),
    }
    return render(request, "datasets/bin.html", context)


@require_GET
def presets(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    context = {"project": project, "can": abilities(request, pk), "presets": project.presets.order_by("name")}
    return render(request, "datasets/presets.html", context)


@require_GET
def export(request: HttpRequest, pk: UUID) -> HttpResponse:
    export = find(request, Export.objects.select_related("project", "dataset", "archive"), pk)
    return render(
        request, "datasets/export.html", {"export": export, "project": export.project, "dataset": export.dataset}
    )
