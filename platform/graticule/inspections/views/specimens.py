from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from graticule.accounts.access import abilities, find
from graticule.accounts.models import Project
from graticule.inspections.specimens import listing, read_specimen
from graticule.inspections.standards import rules_of
from graticule.paging import numbered


@require_GET
def specimens(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    context = {
        "project": project,
        "can": abilities(request, project.pk),
        "page": numbered(request, listing(project.pk)),
        "rules": rules_of(project.pk),
    }
    return render(request, "inspections/specimens.html", context)


@require_GET
def specimen(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    specimen = read_specimen(project.pk, request.GET.get("lot", ""), request.GET.get("name", ""))
    context = {"project": project, "can": abilities(request, project.pk), "specimen": specimen}
    return render(request, "inspections/specimen.html", context)
