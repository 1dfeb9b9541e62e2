from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from graticule.accounts.access import abilities, find, user_of
from graticule.accounts.models import Role
from graticule.datasets.browsing import chosen_version, entries_of
from graticule.datasets.forms import CropForm
from graticule.datasets.models import Dataset, Image
from graticule.datasets.versions import set_crop
from graticule.forms import refusals_on
from graticule.registry.models import TrainedModel

_GALLERY_PAGE = 60
_PROBLEMS_SHOWN = 200


@require_GET
def dataset(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = find(request, Dataset.objects.select_related("project", "version"), pk)
    version = chosen_version(dataset, request.GET)
    context = {
        "dataset": dataset,
        "project": dataset.project,
        "can": abilities(request, dataset.project_id),
        "version": version,
        "classes": sorted(version.classes.items()) if version else [],
        "unlabelled": version.image_count - sum(version.classes.values()) if version else 0,
        "page": Paginator(entries_of(version, request.GET), _GALLERY_PAGE).get_page(request.GET.get("page")),
        "versions": dataset.versions.select_related("created_by").order_by("-number")[:20],
        "problems": Paginator(dataset.problems.all(), _PROBLEMS_SHOWN).page(1),
        "upload": dataset.uploads.select_related("job").last(),
        "models": TrainedModel.objects.filter(version__dataset=dataset).order_by("-created_at"),
    }
    return render(request, "datasets/dataset.html", context)


@require_http_methods(["GET", "POST"])
def image(request: HttpRequest, pk: UUID) -> HttpResponse:
    needed = Role.EDITOR if request.method == "POST" else Role.VIEWER
    image = find(request, Image.objects.select_related("project", "dataset__version"), pk, needed)
    version = chosen_version(image.dataset, request.GET)
    entry = get_object_or_404(entries_of(version, {}), image=image)
    form = CropForm(request.POST or None, initial=CropForm.margins(entry))
    if form.is_valid():
        with refusals_on(form):
            crop = None if "reset" in request.POST else form.crop(image)
            set_crop(image=image, crop=crop, same_size=form.cleaned_data["same_size"], user_id=user_of(request).pk)
            messages.success(request, "The crop is saved. Models trained from now on will use it.")
            return redirect(image)
    context = {
        "image": image,
        "entry": entry,
        "metadata": entry.metadata.items(),
        "form": form,
        "dataset": image.dataset,
        "project": image.project,
        "version": version,
        "can": abilities(request, image.project_id),
    }
    return render(request, "datasets/image.html", context)
