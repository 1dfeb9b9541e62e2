from typing import Any

from django.urls import reverse
from rest_framework import serializers

from graticule_domain.geometry import Box


class OptionalText(serializers.CharField):
    """Text that is stored as empty, and shown as null, when it is missing."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_null=True, **kwargs)

    def to_representation(self, value: str) -> Any:
        return value or None


class LinkField(serializers.URLField):
    """The absolute address of a route that takes the source as its id."""

    def __init__(self, route: str, **kwargs: Any) -> None:
        super().__init__(read_only=True, **kwargs)
        self.route = route

    def to_representation(self, value: Any) -> str:
        return self.context["request"].build_absolute_uri(reverse(self.route, args=[value]))


class BoxField(serializers.ListField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(child=serializers.IntegerField(), min_length=4, max_length=4, **kwargs)

    def run_validation(self, *args: Any, **kwargs: Any) -> Box | None:
        values = super().run_validation(*args, **kwargs)
        return Box(*values) if values else None
