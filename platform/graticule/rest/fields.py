import re
from typing import Any

import pydantic
from django.urls import reverse
from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from drf_spectacular.plumbing import ResolvedComponent
from rest_framework import serializers

from graticule.rest.requests import NOT_A_FILE
from graticule_domain.errors import first_error
from graticule_domain.geometry import Box


class OptionalText(serializers.CharField):
    """Text that is stored as empty, and shown as null, when it is missing."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_null=True, **kwargs)

    def to_representation(self, value: str) -> Any:
        return value or None


class OneFileField(serializers.FileField):
    def __init__(self, **kwargs: Any) -> None:
        messages = {"invalid": NOT_A_FILE, "empty": "The file is empty. Save or copy it again."}
        super().__init__(required=False, error_messages=messages, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        if hasattr(sent := self.parent.initial_data, "getlist") and len(sent.getlist(self.field_name)) > 1:
            raise serializers.ValidationError("It takes one image. Send each in a request of its own.")
        return super().to_internal_value(data)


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
        if isinstance(data, str) and "," in data:
            if re.fullmatch(r"\s*[1-9]\d{0,2},\d{3}\s*", data):
                raise serializers.ValidationError("Its comma could mark decimals or thousands. Use a decimal point.")
            data = data.replace(",", ".")
        if not 1e-7 <= (value := super().to_internal_value(data)) <= 1e7:
            raise serializers.ValidationError("It must be a positive number, from 0.0000001 to 10,000,000.")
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


class JsonTextField(serializers.CharField):
    """One of the domain's types, as JSON in a form's field."""

    def __init__(self, kind: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.adapter = pydantic.TypeAdapter(kind)

    def get_value(self, dictionary: Any) -> Any:
        # An empty field must not come to mean that it was left out.
        return dictionary.get(self.field_name, serializers.empty)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        try:
            return self.adapter.validate_json(super().run_validation(data))
        except pydantic.ValidationError as error:
            raise serializers.ValidationError(first_error(error)) from error


class PydanticFieldSchema(OpenApiSerializerFieldExtension):
    target_class = PydanticField
    match_subclasses = True

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        schema = self.target.adapter.json_schema(ref_template="#/components/schemas/{model}")
        for name, part in schema.pop("$defs", {}).items():
            auto_schema.registry.register_on_missing(ResolvedComponent(name, ResolvedComponent.SCHEMA, part, name))
        return schema
