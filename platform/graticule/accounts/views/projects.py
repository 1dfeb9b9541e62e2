from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from graticule.accounts import services
from graticule.accounts.access import abilities, find, role_in, user_of, visible
from graticule.accounts.forms import MemberForm, ProjectForm
from graticule.accounts.models import Project, Role
from graticule.accounts.tokens import expiry_warnings
from graticule.datasets.models import Dataset
from graticule.forms import refusals_on
from graticule.inspections.models import Inspection
from graticule.jobs.models import LONG_TASKS, Job
from graticule.registry.models import Alias, TrainedModel
from graticule_domain.errors import Refusal

_RECENT_RESULTS = 8


@require_http_methods(["GET", "POST"])
def projects(request: HttpRequest) -> HttpResponse:
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        return redirect(services.create_project(name=form.cleaned_data["name"], owner=user_of(request)))
    context = {"form": form, "projects": visible(request, Project.objects.order_by("name"))}
    context["token_warnings"] = expiry_warnings(user=user_of(request))
    return render(request, "accounts/projects.html", context)


@require_GET
def project(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk)
    can = abilities(request, project.pk)
    context = {
        "project": project,
        "can": can,
        "token_warnings": expiry_warnings(user__service_project=project) if can.manage else [],
        "datasets": Dataset.objects.filter(project=project, binned_at=None)
        .select_related("version")
        .order_by("-created_at"),
        "models": TrainedModel.objects.filter(project=project).order_by("-created_at"),
        "jobs": Job.objects.filter(project=project, parent=None, task__in=LONG_TASKS).order_by("-created_at")[:5],
        "aliases": Alias.objects.filter(project=project).select_related("model", "previous").order_by("name"),
        "to_review": Inspection.objects.filter(project=project, awaits_review=True).exists(),
        "inspections": Inspection.objects.answered()
        .brief()
        .filter(project=project)
        .order_by("-created_at")[:_RECENT_RESULTS],
    }
    return render(request, "accounts/project.html", context)


@require_http_methods(["GET", "POST"])
def members(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = find(request, Project.objects.all(), pk, Role.OWNER if request.method == "POST" else Role.VIEWER)
    form = MemberForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            name = form.cleaned_data["username"]
            if "add" in request.POST and project.memberships.filter(user=services.find_user(name)).exists():
                raise Refusal(f"{name} is already a member. Change their role in the table.")
            services.set_role(project=project, by=user_of(request), **form.cleaned_data)
            return redirect("members", pk) if role_in(user_of(request), pk) else redirect("projects")
    context = {
        "project": project,
        "can": abilities(request, pk),
        "form": form,
        "roles": tuple(Role.choices),
        "memberships": project.memberships.select_related("user").order_by("-role", "user__username"),
    }
    return render(request, "accounts/members.html", context)
