from typing import Any

from rest_framework import serializers

from graticule.rest.fields import BoxField, LinkField, OptionalText, ScaleField
from graticule.rest.requests import NOT_A_FILE, StrictSerializer
from graticule_domain import limits

_LONGEST_DEADLINE_MS = 600_000


class PredictionSerializer(StrictSerializer):
    image = serializers.FileField(
        required=False, error_messages={"invalid": NOT_A_FILE, "empty": "The file is empty. Save or copy it again."}
    )
    upload = serializers.CharField(required=False, help_text="A finished resumable upload of one file, for `image`.")
    um_per_px = ScaleField(required=False)
    specimen = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    lot = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    serial = serializers.CharField(required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS)
    deadline_ms = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=_LONGEST_DEADLINE_MS,
        help_text="Once this has run out, the answer is a result that needs review.",
    )

    def validate_image(self, image: object) -> object:
        if len(self.initial_data.getlist("image")) > 1:
            raise serializers.ValidationError("A prediction takes one image. Send each in a request of its own.")
        return image

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("image" in attrs) == ("upload" in attrs):
            raise serializers.ValidationError("Attach one file in the field 'image', or name an 'upload'.")
        return attrs


class ResultSerializer(serializers.Serializer):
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
    label = serializers.CharField(source="answer.label", allow_null=True)  # type: ignore[assignment]
    scores = serializers.DictField(source="answer.scores", child=serializers.FloatField())
    needs_review = serializers.BooleanField(source="answer.needs_review")
    reasons = serializers.ListField(source="answer.reasons", child=serializers.CharField())
    review = serializers.DictField(default=None, allow_null=True, help_text="What a person decided.")
    final_verdict = serializers.CharField(default=None, allow_null=True, help_text="Null for classification.")
