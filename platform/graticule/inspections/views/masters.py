from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from graticule.accounts.access import abilities, find
from graticule.accounts.models import Project
from graticule.inspections.masters import readable
from graticule.inspections.models import MasterPyramid
from graticule.paging import numbered
from graticule_domain.geometry import TILE_PX


@require_GET
def masters(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    listed = readable().filter(project=project).only("name", "width", "height", "rules", "created_at")
    page = numbered(request, listed.order_by("-created_at"))
    return render(
        request, "inspections/masters.html", {"project": project, "can": abilities(request, pk), "page": page}
    )


@require_GET
def master(request: HttpRequest, pk: UUID) -> HttpResponse:
    master = find(request, readable().select_related("project"), pk)
    can = abilities(request, master.project_id)
    setup = {
        "root": f"masters/{master.pk}",
        "width": master.width,
        "height": master.height,
        "tilePx": TILE_PX if MasterPyramid.objects.filter(master=master).exists() else None,
        "editable": can.edit,
    }
    return render(
        request, "inspections/master.html", {"master": master, "project": master.project, "can": can, "setup": setup}
    )
