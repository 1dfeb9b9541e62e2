"""Choosing a version and its images from a query string, for the gallery and the API alike."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.http import Http404

from graticule.datasets.models import Dataset, Entry, Version


def chosen_version(dataset: Dataset, query: Mapping[str, Any]) -> Version | None:
    if not (number := query.get("version")):
        return dataset.version
    if number.isdecimal() and len(number) < 10 and (version := dataset.versions.filter(number=number).first()):
        return version
    raise Http404("The dataset has no such version. Leave 'version' out for the newest.")


def entries_of(version: Version | None, query: Mapping[str, Any]) -> QuerySet[Entry]:
    entries = version.entries().select_related("image").order_by("position") if version else Entry.objects.none()
    return entries.filter(label=query["label"].replace("\0", "?")) if "label" in query else entries
