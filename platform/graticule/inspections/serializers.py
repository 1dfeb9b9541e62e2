import math

from rest_framework import serializers

from graticule.rest.fields import BoxField, LinkField, OptionalText
from graticule.rest.requests import StrictSerializer
from graticule_domain import limits

_LONGEST_DEADLINE_MS = 600_000


class PredictionSerializer(StrictSerializer):
    image = serializers.FileField(
        error_messages={
            "required": "No image was sent. Attach one file in the field 'image'.",
            "empty": "The file is empty. Save or copy it again.",
        }
    )
    um_per_px = serializers.FloatField(required=False)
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

    def validate_um_per_px(self, value: float) -> float:
        if not 0 < value < math.inf:
            raise serializers.ValidationError("The scale must be a positive number of micrometres a pixel.")
        return value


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
