from typing import Any

from rest_framework import serializers

from graticule.datasets.models import Dataset, Entry, ImportProblem, Version
from graticule.rest.fields import BoxField, LinkField, OptionalText
from graticule.rest.requests import StrictSerializer
from graticule_domain import limits
from graticule_domain.kinds import Kind


class NewDatasetSerializer(StrictSerializer):
    project = serializers.CharField()
    name = serializers.CharField(max_length=limits.NAME_CHARACTERS)
    kind = serializers.ChoiceField(
        [kind.value for kind in Kind],
        error_messages={"invalid_choice": f"'{{input}}' is not a kind. Choose from: {', '.join(Kind)}."},
    )
    file = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        error_messages={"required": "The upload is empty. Attach images or a zip, each in a field named 'file'."},
    )
    path = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False),
        required=False,
        help_text="Each file's path in its folder, in the order of the files.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        files, paths = len(attrs["file"]), len(attrs.get("path", []))
        if paths not in (0, files):
            raise serializers.ValidationError(
                f"There are {files} files and {paths} paths. Give every file a path, in order; an empty one will do."
            )
        return attrs


class ProblemSerializer(serializers.ModelSerializer):
    class Meta:
        model = ImportProblem
        fields = ["file", "severity", "message"]
        ref_name = "FileProblem"


class DatasetSummarySerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="version.number", default=None, allow_null=True)
    image_count = serializers.IntegerField(source="version.image_count", default=0)
    classes = serializers.DictField(source="version.classes", default=dict, child=serializers.IntegerField())

    class Meta:
        model = Dataset
        fields = ["id", "project", "name", "kind", "created_at", "version", "image_count", "classes"]


class DatasetSerializer(DatasetSummarySerializer):
    problems = ProblemSerializer(many=True)

    class Meta:
        model = Dataset
        fields = [*DatasetSummarySerializer.Meta.fields, "problems"]


class VersionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Version
        fields = ["number", "note", "created_at", "image_count", "classes"]


class ImageSerializer(serializers.ModelSerializer):
    id = serializers.UUIDField(source="image_id")
    name = serializers.CharField(source="image.name")
    page = serializers.IntegerField(source="image.page")
    width = serializers.IntegerField(source="image.width")
    height = serializers.IntegerField(source="image.height")
    label = OptionalText()  # type: ignore[assignment]
    specimen = OptionalText()
    split = OptionalText(source="subset")
    crop = BoxField(help_text="The part that models see.")
    object_count = serializers.IntegerField(default=0)
    preview_url = LinkField("api:image-preview", source="image_id")
    thumbnail_url = LinkField("api:image-thumbnail", source="image_id")
    original_url = LinkField("api:image-original", source="image_id")

    class Meta:
        model = Entry
        fields = [
            *("id", "name", "page", "width", "height", "label", "specimen", "um_per_px", "split", "crop", "metadata"),
            *("object_count", "preview_url", "thumbnail_url", "original_url"),
        ]


class NewCropSerializer(StrictSerializer):
    crop = BoxField(allow_null=True, help_text="Null goes back to the detected crop.")
    same_size = serializers.BooleanField(
        default=False, help_text="Also crop the other images of this size, and those sent to models trained later."
    )
