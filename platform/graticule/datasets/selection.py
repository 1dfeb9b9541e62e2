"""Choosing a dataset's images: for the gallery, the API and changes in bulk alike."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import django_filters
from django.db.models import QuerySet
from django.http import Http404

from graticule.datasets.models import Dataset, Entry, Version
from graticule.datasets.versions import Change, changing
from graticule.forms import checked
from graticule_domain.errors import Refusal
from graticule_domain.labels import LabelStatus
from graticule_domain.names import counted

_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "no-scale": ("No scale", {"um_per_px": None}),
    "doubtful-scale": ("Doubtful scale", {"scale_warning__gt": ""}),
    "no-specimen": ("No specimen", {"specimen": ""}),
    "no-master": ("No master", {"master": None, "label": ""}),
}


class ImageFilter(django_filters.FilterSet):
    name = django_filters.CharFilter("image__name", "icontains", label="Name contains")
    label = django_filters.CharFilter(method="with_class", label="Class")
    status = django_filters.ChoiceFilter(
        choices=[(each.value, each.capitalize()) for each in LabelStatus], label="Labels", empty_label="Any"
    )
    specimen = django_filters.CharFilter(lookup_expr="iexact", label="Specimen")
    flag = django_filters.ChoiceFilter(
        method="with_flag",
        choices=[(key, title) for key, (title, _) in _FLAGS.items()],
        label="Only",
        empty_label="All",
    )
    width = django_filters.NumberFilter("image__width")
    height = django_filters.NumberFilter("image__height")

    has_objects = False

    def with_class(self, entries: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        return entries.filter(class_lines__contains=f"\n{value}\n") if self.has_objects else entries.filter(label=value)

    def with_flag(self, entries: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        return entries.filter(**_FLAGS[value][1])


def chosen_version(dataset: Dataset, query: Mapping[str, Any]) -> Version | None:
    if not (number := query.get("version")):
        return dataset.version
    if number.isdecimal() and len(number) < 10 and (version := dataset.versions.filter(number=number).first()):
        return version
    raise Http404("The dataset has no such version. Leave 'version' out for the newest.")


def filtered(dataset: Dataset, version: Version | None, query: Mapping[str, Any]) -> QuerySet[Entry]:
    """In the gallery's order. With `bin=true`, those in the bin."""
    if version is None:
        return Entry.objects.none()
    entries = version.entries_with_bin().filter(binned=query.get("bin") in ("true", True))
    chooser = ImageFilter(query, entries.select_related("image").order_by("position"))
    chooser.has_objects = dataset.has_objects
    checked(chooser.form)
    return chooser.qs


@dataclass(frozen=True)
class Selection:
    """Images that a person wants to change: those named, or else all that pass a filter."""

    dataset: Dataset
    user_id: int
    images: Sequence[UUID] | None = None
    query: Mapping[str, Any] = field(default_factory=dict)

    @contextmanager
    def changing(self, verb: str) -> Iterator[tuple[Change, QuerySet[Entry]]]:
        with changing(self.dataset.pk, self.user_id) as change:
            if self.images is None:
                entries = filtered(self.dataset, change.last, self.query)
            else:
                entries = change.last.entries_with_bin().filter(image__in=self.images).select_related("image")
                if entries.count() < len(set(self.images)):
                    raise Refusal(
                        "Some of the images are not in this dataset, so nothing was changed. Check their ids."
                    )
            yield change, entries
            change.version.note = f"{verb}: {counted(change.count, 'image')}"
