from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from graticule.accounts.access import abilities, find, user_of
from graticule.accounts.models import Project, Role
from graticule.datasets.models import Dataset
from graticule.datasets.versions import current_version
from graticule.forms import refusals_on
from graticule.inspections.masters import offered
from graticule.inspections.teaching import teachable
from graticule.jobs.models import Method
from graticule.registry import services
from graticule.registry.forms import TrainingForm
from graticule.registry.models import Case, TrainedModel
from graticule.registry.readiness import check_trainable
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind
from graticule_domain.model_archives import ONNX_METHODS
from graticule_domain.reports import ClassificationReport, CylinderReport, Manifest
from graticule_domain.splits import Subset

_WORST_MISTAKES = 12
_CASES_PAGE = 60


@require_http_methods(["GET", "POST"])
def train(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The dataset page loads this as a fragment; a refused form comes back as a page of its own."""
    dataset = find(request, Dataset.objects.select_related("project", "version"), pk, Role.EDITOR)
    context: dict[str, object] = {"dataset": dataset, "project": dataset.project}
    methods = Method.objects.filter(kind=dataset.kind).order_by("-is_default", "name")
    method = None
    try:
        method = services.method_for(dataset, request.POST.get("method") or request.GET.get("method"))
        check_trainable(dataset, current_version(dataset), method)
    except Refusal as refusal:
        context["refusal"] = refusal.message
        method = methods.filter(needs_labels=False).first() if method and method.needs_labels else None
    if method:
        form = TrainingForm(method, request.POST or None)
        if form.is_valid():
            with refusals_on(form):
                job = services.request_training(
                    dataset=dataset,
                    user=user_of(request),
                    method=method.name,
                    params=form.params(),
                    split=form.split(),
                    needs_gpu=form.cleaned_data["needs_gpu"],
                )
                return redirect(job)
        context |= {"form": form, "method": method, "methods": methods}
    return render(request, "registry/_train.html" if request.htmx else "registry/train.html", context)  # type: ignore[attr-defined]


@require_GET
def report(request: HttpRequest, pk: UUID) -> HttpResponse:
    model = find(request, TrainedModel.objects.select_related("project", "version__dataset"), pk)
    report = model.read_report()
    context = {
        "model": model,
        "project": model.project,
        "can": abilities(request, model.project_id),
        "report": report,
        "aliases": model.aliases.all(),
        "has_onnx": model.method in ONNX_METHODS,
        "lessons": model.version and teachable(model).count(),
        "views": [figure for figure in report.figures if figure.name.startswith("view-")],
        "manifest": Manifest.model_validate(model.manifest),
    }
    if isinstance(report, ClassificationReport):
        context |= {
            "matrix": [
                (truth, [(count, count / max(1, sum(row))) for count in row])
                for truth, row in zip(report.classes, report.confusion, strict=True)
            ],
            "heat_maps": [figure for figure in report.figures if figure.name.startswith("heat-map")],
            "mistakes": _mistakes(_cases(model).filter(subset=Subset.TEST))[:_WORST_MISTAKES],
        }
    if model.kind == Kind.KIT:
        context["methods"] = services.side_by_side(model).items()
    if isinstance(report, CylinderReport):
        context |= {
            "masters": offered(model.project_id),
            "threshold": model.threshold or report.threshold,
            "mistakes": [figure for figure in report.figures if not figure.name.startswith("view-")],
        }
    return render(request, f"registry/reports/{model.kind}.html", context)


@require_GET
def cases(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The images behind a number of the report. Classes are named by their place in it."""
    model = find(request, TrainedModel.objects.select_related("project", "version"), pk)
    names = {str(place): each["name"] for place, each in enumerate(model.report["classes"])}
    show = request.GET.get("show", "test")
    tested = _cases(model).filter(subset=Subset.TEST)
    views = {
        "test": ("Test images", tested),
        "train": ("Training images", _cases(model).exclude(subset=Subset.TEST)),
        "review": ("Test images sent to review", tested.filter(needs_review=True)),
        "missed": ("Wrong answers that did not ask for review", _mistakes(tested.filter(needs_review=False))),
        "wrong": ("Wrong answers", _mistakes(tested)),
    }
    try:
        title, chosen = views[show]
        if "truth" in request.GET:
            title += f" of {names[request.GET['truth']]}"
            chosen = chosen.filter(entry__label=names[request.GET["truth"]])
        if "answer" in request.GET:
            title += f" answered {names[request.GET['answer']]}"
            chosen = chosen.filter(answer=names[request.GET["answer"]])
    except KeyError as error:
        raise Http404 from error
    page = Paginator(chosen, _CASES_PAGE).get_page(request.GET.get("page"))
    return render(
        request, "registry/cases.html", {"model": model, "project": model.project, "title": title, "page": page}
    )


def _cases(model: TrainedModel) -> QuerySet[Case]:
    return model.cases.select_related("entry__image").order_by("score" if model.kind.has_objects else "-score", "pk")


def _mistakes(tested: QuerySet[Case]) -> QuerySet[Case]:
    return tested.exclude(answer=F("entry__label"))


@require_GET
def model_import(request: HttpRequest, pk: UUID) -> HttpResponse:
    return render(request, "registry/import.html", {"project": find(request, Project.objects.all(), pk, Role.EDITOR)})
