from typing import Any

import django_filters
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.request import Request

from graticule_domain.errors import Refusal


class ProjectFilter(django_filters.FilterSet):
    # Not a model choice, whose error would tell which project ids exist.
    project = django_filters.UUIDFilter()


class StrictFilters(DjangoFilterBackend):
    """A misspelt or empty filter must not come to mean everything: a client would take another part's result."""

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        filters = getattr(getattr(view, "filterset_class", None), "base_filters", [])
        known = [*filters, *getattr(view, "query_parameters", []), "limit", "cursor"]
        for name, value in request.query_params.items():
            if name not in known:
                raise Refusal(f"This list has no filter '{name}'. It takes: {', '.join(known)}.")
            if not str(value).strip():
                raise Refusal(f"The filter '{name}' is empty. Give it a value, or leave it out.")
        return super().filter_queryset(request, queryset, view)
