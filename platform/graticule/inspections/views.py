from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from graticule.accounts.access import abilities, find
from graticule.accounts.models import Project
from graticule.inspections.models import Inspection
from graticule_domain.reports import Metrics

_RESULTS_PAGE = 50


@require_GET
def inspection(request: HttpRequest, pk: UUID) -> HttpResponse:
    inspection = find(request, Inspection.objects.answered().select_related("project", "model"), pk)
    context = {
        "inspection": inspection,
        "project": inspection.project,
        "model": inspection.model,
        "can": abilities(request, inspection.project_id),
        "metrics": Metrics.model_validate(inspection.model.report["metrics"]),
        "scores": sorted((inspection.answer or {})["scores"].items(), key=lambda pair: -pair[1]),
    }
    return render(request, "inspections/inspection.html", context)


@require_GET
def inspections(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    rows = Inspection.objects.answered().filter(project=project).order_by("-created_at")
    page = Paginator(rows, _RESULTS_PAGE).get_page(request.GET.get("page"))
    return render(request, "inspections/inspections.html", {"project": project, "page": page})
