from typing import Annotated, Any

from pydantic import Field, StrictInt
from rest_framework import serializers

from graticule.inspections.defects import ShownDefect, shown_defects
from graticule.inspections.models import Inspection
from graticule.inspections.standing import scaled_objects
from graticule.rest.fields import (
    BoxField,
    JsonTextField,
    LinkField,
    OneFileField,
    OptionalText,
    PydanticField,
    ScaleField,
)
from graticule.rest.requests import FlatSerializer, StrictSerializer
from graticule_domain import limits
from graticule_domain.defects import Regions, ScanRules, Size
from graticule_domain.kinds import Kind
from graticule_domain.labels import Drawing
from graticule_domain.measurements import ScaledMeasurements
from graticule_domain.results import Found, Particle, Registration
from graticule_domain.reviews import Review
from graticule_domain.summaries import Summary
from graticule_domain.verdicts import Verdict

_LONGEST_DEADLINE_MS = 600_000
_MOST_DRAWINGS = 1000
_OF_A_KIND = {
    Kind.CLASSIFICATION: ("label", "scores"),
    Kind.SEGMENTATION: ("objects", "summary", "overlays", "revision", "corrected_by", "corrected_at", "exclusion"),
    Kind.KIT: ("objects", "verdict", "counts", "missing", "excess", "expected", "recipe", "doubtful", "unknown"),
    Kind.CYLINDER: (
        *("objects", "verdict", "doubtful", "ignored", "rules", "registration"),
        *("master_name", "master_id", "corrected_by", "corrected_at"),
    ),
}


class ImageSerializer(StrictSerializer):
    image = OneFileField()
    upload = serializers.CharField(required=False, help_text="A finished resumable upload of one file, for `image`.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("image" in attrs) == ("upload" in attrs):
            raise serializers.ValidationError("Attach one file in the field 'image', or name an 'upload'.")
        return super().validate(attrs)


class OrderSerializer(StrictSerializer):
    """What a prediction and a batch may both say."""

    master = OneFileField(help_text="For a scan.")
    master_upload = serializers.CharField(required=False, help_text="A finished resumable upload, for `master`.")
    master_id = serializers.CharField(required=False, help_text="A stored master, for `master`.")
    ignore = JsonTextField(Regions, required=False, help_text="JSON: boxes in the master's pixels.")
    min_size_px = PydanticField(Size, required=False)
    min_size_mm = PydanticField(Size, required=False)
    um_per_px = ScaleField(required=False)
    specimen = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    lot = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    serial = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    expected = JsonTextField(
        dict[str, Annotated[StrictInt, Field(ge=0, le=limits.OBJECTS_IN_AN_IMAGE)]],
        required=False,
        help_text="For a kit: JSON, part name to quantity.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len({"master", "master_upload", "master_id"} & set(attrs)) > 1:
            raise serializers.ValidationError("Give only one of 'master', 'master_upload' and 'master_id'.")
        return super().validate(attrs)


class PredictionSerializer(ImageSerializer, OrderSerializer, FlatSerializer):
    # The worker refuses an empty one, which then holds up its lot like any unreadable file.
    image = OneFileField(allow_empty_file=True)
    deadline_ms = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=_LONGEST_DEADLINE_MS,
        help_text="Once this has run out, the answer is a result that needs review.",
    )


class ScaledParticle(Particle, frozen=True):
    measurements: ScaledMeasurements


class ObjectsField(PydanticField):
    def to_representation(self, value: Inspection) -> list[dict[str, Any]]:
        return scaled_objects(value) if value.kind == Kind.SEGMENTATION else value.current.get("objects", [])


def _by_part(name: str) -> serializers.DictField:
    return serializers.DictField(source=f"summary.{name}", child=serializers.IntegerField(), required=False)


class ResultSerializer(FlatSerializer):
    """A result has only the optional fields of its kind."""

    id = serializers.UUIDField()
    url = LinkField("inspection", source="pk")
    model = serializers.UUIDField(source="model_id")
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    image_name = serializers.CharField()
    specimen = OptionalText()
    lot = OptionalText()
    serial = OptionalText()
    um_per_px = serializers.FloatField(allow_null=True)
    crop = BoxField(allow_null=True, help_text="The part of the image that the model saw.")
    kind = serializers.ChoiceField(list(Kind))
    needs_review = serializers.BooleanField()
    reasons = serializers.ListField(child=serializers.CharField())
    awaits_review = serializers.BooleanField(help_text="It needs review, and has not had one.")
    review = PydanticField(Review | None)
    batch = serializers.UUIDField(source="batch_id", allow_null=True)
    page = serializers.IntegerField(allow_null=True, help_text="From 0, in a batch's file of several.")
    error = OptionalText(help_text="Why the image has no answer.")
    final_verdict = OptionalText(help_text="After review. Null where there is no verdict.")

    label = serializers.CharField(source="answer.label", allow_null=True, required=False)  # type: ignore[assignment]
    scores = serializers.DictField(source="answer.scores", child=serializers.FloatField(), required=False)

    objects = ObjectsField(list[ScaledParticle] | list[ShownDefect] | list[Found], source="*", required=False)
    summary = PydanticField(Summary | None, required=False)
    overlays = PydanticField(
        list[tuple[int, int, int, int]], source="current.overlays", required=False, help_text="Burned-in scale bars."
    )
    revision = serializers.IntegerField(required=False)
    corrected_by = serializers.CharField(source="corrected_by.username", default=None, allow_null=True)
    corrected_at = serializers.DateTimeField(allow_null=True, required=False)
    exclusion = OptionalText(required=False, help_text="Why the field is left out of its specimen.")

    verdict = serializers.ChoiceField(list(Verdict), required=False)
    counts = _by_part("counts")
    missing = _by_part("missing")
    excess = _by_part("excess")
    expected = _by_part("expected")
    recipe = serializers.DictField(required=False, help_text="Its `name` and `version`.")
    doubtful = PydanticField(
        list[ShownDefect] | list[Found],
        source="current.doubtful",
        required=False,
        help_text="Just under the threshold.",
    )
    unknown = PydanticField(list[tuple[int, int, int, int]], source="current.unknown", required=False)

    ignored = PydanticField(list[ShownDefect], required=False, help_text="Too small, or in a region to ignore.")
    rules = PydanticField(ScanRules, required=False)
    registration = PydanticField(Registration, source="answer.registration", required=False, allow_null=True)
    master_name = serializers.CharField(required=False)
    master_id = serializers.UUIDField(source="stored_master_id", required=False, allow_null=True)

    def to_representation(self, instance: Inspection) -> dict[str, Any]:
        own = _OF_A_KIND[Kind(instance.kind)]
        foreign = {name for names in _OF_A_KIND.values() for name in names if name not in own}
        shown = {name: value for name, value in super().to_representation(instance).items() if name not in foreign}
        if instance.verdict:
            shown["verdict"] = instance.verdict
        return shown | shown_defects(instance) if instance.kind == Kind.CYLINDER else shown


class AmendmentSerializer(StrictSerializer):
    um_per_px = ScaleField(required=False, allow_null=True)
    specimen = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    lot = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    serial = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    exclusion = serializers.CharField(
        required=False,
        allow_null=True,
        max_length=limits.NAME_CHARACTERS,
        error_messages={"blank": "Give a reason, or null to count the field again."},
    )


class CorrectionSerializer(StrictSerializer):
    revision = serializers.IntegerField(help_text="The result's, so that nobody's edits are overwritten.")
    remove = serializers.ListField(child=serializers.IntegerField(), default=list, help_text="Ids of objects.")
    add = PydanticField(Annotated[list[Drawing], Field(max_length=_MOST_DRAWINGS)], default=list)
