import math
from typing import Any

import pydantic
from django.urls import reverse
from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from drf_spectacular.plumbing import ResolvedComponent
from rest_framework import serializers

from graticule_domain.errors import first_error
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


class ScaleField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if not 0 < (value := super().to_internal_value(data)) < math.inf:
            raise serializers.ValidationError("It must be a positive number.")
        return value


class PydanticField(serializers.Field):
    """A value of one of the domain's types."""

    def __init__(self, kind: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.adapter = pydantic.TypeAdapter(kind)

    def to_internal_value(self, data: Any) -> Any:
        try:
            return self.adapter.validate_python(data)
        except pydantic.ValidationError as error:
            raise serializers.ValidationError(first_error(error)) from error

    def to_representation(self, value: Any) -> Any:
        return value


class PydanticFieldSchema(OpenApiSerializerFieldExtension):
    target_class = PydanticField

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        schema = self.target.adapter.json_schema(ref_template="#/components/schemas/{model}")
        for name, part in schema.pop("$defs", {}).items():
            auto_schema.registry.register_on_missing(ResolvedComponent(name, ResolvedComponent.SCHEMA, part, name))
        return schema
