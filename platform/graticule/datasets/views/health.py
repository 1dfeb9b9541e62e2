from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from graticule.accounts.access import find
from graticule.datasets.health import examine
from graticule.datasets.models import Dataset, Entry, Version

_OVERLAYS = 6


@require_GET
def health(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = find(request, Dataset.objects.select_related("project", "version"), pk)
    if (version := dataset.version) is None:
        return redirect(dataset)
    classes = sorted(version.classes.items(), key=lambda pair: -pair[1])
    context = {
        "dataset": dataset,
        "project": dataset.project,
        "version": version,
        "health": examine(version),
        "classes": classes,
        "unbalanced": classes and classes[0][1] > 5 * classes[-1][1],
        "overlays": _overlays(version),
    }
    return render(request, "datasets/health.html", context)


def _overlays(version: Version) -> list[Entry]:
    """Spread over the dataset, but images that the camera turned come first: theirs are the labels that go astray."""
    drawn = version.entries().exclude(annotation=None).exclude(classes={}).order_by("position")
    turned = list(drawn.exclude(image__orientation=1).values_list("pk", flat=True)[: _OVERLAYS // 2])
    everything = list(drawn.values_list("pk", flat=True))
    spread = everything[:: max(1, len(everything) // _OVERLAYS)]
    return list(
        drawn.filter(pk__in=list(dict.fromkeys(turned + spread))[:_OVERLAYS]).select_related("image", "annotation")
    )
