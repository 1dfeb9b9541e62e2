from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from graticule.accounts.access import abilities, find, user_of
from graticule.accounts.models import Project, Role
from graticule.certificates import services
from graticule.certificates.api import SubjectSerializer
from graticule.certificates.assessing import assess, unknown_classes
from graticule.certificates.forms import SpecificationForm
from graticule.forms import refusals_as_messages, refusals_on
from graticule.inspections.models import Inspection
from graticule.inspections.standards import set_standard, specification_of
from graticule.inspections.standing import name_keys
from graticule.paging import newest_first
from graticule_domain.names import name_key, usual_spellings

_MOST_LISTED = 20
_LATEST_RESULTS = 1000


@require_http_methods(["GET", "POST"])
def specification(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk, Role.EDITOR if request.method == "POST" else Role.VIEWER)
    form = SpecificationForm(current := specification_of(pk), request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            set_standard(pk, form.specification(), user_of(request))
            messages.success(request, "The specification is saved.")
            return redirect("specification", pk)
    context = {"project": project, "can": abilities(request, pk), "form": form}
    return render(request, "certificates/specification.html", context | {"hints": list(unknown_classes(pk, current))})


@require_GET
def certificates(request: HttpRequest, pk: UUID) -> HttpResponse:
    """With a lot or a specimen, also its verdict."""
    project, subject = find(request, Project.objects.all(), pk), SubjectSerializer(data=request.GET.dict())
    context: dict[str, object] = {"project": project, "can": abilities(request, pk)}
    rows = services.issued().filter(project=project)
    if subject.is_valid() and any(subject.validated_data.values()):
        rows = rows.filter(**name_keys(**subject.validated_data))
        try:
            with refusals_as_messages(request):
                context["assessment"] = assess(pk, **subject.validated_data)
        except Http404 as error:
            messages.error(request, str(error))
    else:
        context["lots"] = _latest_lots(project)
    page = newest_first(request, rows)
    return render(request, "certificates/certificates.html", context | page | {"rows": services.flagged(page["rows"])})


@require_GET
def certificate(request: HttpRequest, pk: UUID) -> HttpResponse:
    (row,) = services.flagged([find(request, services.issued().select_related("project"), pk)])
    changed = Inspection.objects.filter(citations__in=services.outdated().filter(certificate=row)).brief()
    context = {
        "certificate": row,
        "project": row.project,
        "assessment": row.assessment,
        "changed": changed.order_by("-updated_at")[:_MOST_LISTED],
    }
    return render(request, "certificates/certificate.html", context)


def _latest_lots(project: Project) -> list[str]:
    latest = Inspection.objects.filter(project=project).order_by("-created_at").values_list("lot", flat=True)
    spellings = usual_spellings(lots := list(filter(str.strip, latest[:_LATEST_RESULTS])))
    return [spellings[key] for key in dict.fromkeys(map(name_key, dict.fromkeys(lots)))][:_MOST_LISTED]
