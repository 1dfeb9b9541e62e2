from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.accounts.access import find, user_of, visible
from graticule.accounts.models import Project, Role
from graticule.datasets import bin
from graticule.datasets.api.uploads import STARTED, UPLOAD_PARSERS, LabelledFilesSerializer, start_import
from graticule.datasets.health import examine
from graticule.datasets.models import Dataset, ImportProblem, Version
from graticule.datasets.uploads import create_dataset
from graticule.datasets.versions import current_version, go_back
from graticule.rest.filters import ProjectFilter
from graticule.rest.idempotency import once
from graticule_domain import limits
from graticule_domain.kinds import Kind

_AUTO = "auto"


class NewDatasetSerializer(LabelledFilesSerializer):
    project = serializers.CharField()
    name = serializers.CharField(max_length=limits.NAME_CHARACTERS)
    kind = serializers.ChoiceField(
        [*(kind.value for kind in Kind), _AUTO],
        help_text="`auto` works it out from the upload's layout.",
        error_messages={"invalid_choice": f"'{{input}}' is not a kind. Choose from: {', '.join(Kind)}."},
    )


class ProblemSerializer(serializers.ModelSerializer):
    class Meta:
        model = ImportProblem
        fields = ["file", "severity", "message"]
        ref_name = "FileProblem"


class DatasetSummarySerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="version.number", default=None, allow_null=True)
    image_count = serializers.IntegerField(source="version.image_count", default=0)
    classes = serializers.DictField(source="version.classes", default=dict, child=serializers.IntegerField())
    statuses = serializers.DictField(source="version.statuses", default=dict, child=serializers.IntegerField())

    class Meta:
        model = Dataset
        fields = [
            "id",
            "project",
            "name",
            "kind",
            "created_at",
            "binned_at",
            "version",
            "image_count",
            "classes",
            "statuses",
        ]


class DatasetSerializer(DatasetSummarySerializer):
    recipe = serializers.DictField(source="version.recipe", default=None, allow_null=True)
    problems = ProblemSerializer(many=True)

    class Meta:
        model = Dataset
        fields = [*DatasetSummarySerializer.Meta.fields, "recipe", "problems"]


class VersionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Version
        fields = ["number", "note", "created_at", "image_count", "classes"]


class ImageGroups(serializers.ListField):
    child = serializers.ListField(child=serializers.UUIDField())

    def to_representation(self, groups: Any) -> list[Any]:
        return [[seen.id for seen in group] for group in groups]


class HealthSerializer(serializers.Serializer):
    exact_duplicates = ImageGroups()
    near_duplicates = ImageGroups()
    conflicts = ImageGroups(
        help_text="Identical images with different labels, or near duplicates with different classes."
    )
    scales = serializers.ListField(child=serializers.ListField(), help_text="Each scale, with its number of images.")
    counts = serializers.DictField(child=serializers.IntegerField())
    unknown_parts = serializers.ListField(child=serializers.CharField())

    class Meta:
        ref_name = "DatasetHealth"


class Datasets(generics.ListAPIView):
    """The datasets of the caller's projects, without those in the bin."""

    parser_classes = UPLOAD_PARSERS
    serializer_class = DatasetSummarySerializer
    filterset_class = ProjectFilter
    queryset = Dataset.objects.none()

    def get_queryset(self) -> QuerySet[Dataset]:
        return visible(self.request, Dataset.objects.filter(binned_at=None).select_related("version"))

    @extend_schema(request=NewDatasetSerializer, responses={202: STARTED})
    def post(self, request: Request) -> Response:
        """Imports a zip, loose files, a folder or a resumable upload."""
        body = NewDatasetSerializer.read(request)
        project = find(request, Project.objects.all(), body["project"], Role.EDITOR)
        create = partial(
            create_dataset,
            user=user_of(request),
            name=body["name"],
            kind=None if body["kind"] == _AUTO else Kind(body["kind"]),
            label_frame=body["label_frame"],
        )
        return start_import(request, project.pk, body, create)


class DatasetDetail(APIView):
    @extend_schema(responses=DatasetSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        return Response(DatasetSerializer(find(request, Dataset.objects.select_related("version"), pk)).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: UUID) -> Response:
        """Moves the dataset to the bin. Its models and their results are not affected."""
        bin.set_dataset_binned(
            dataset=find(request, Dataset.objects.all(), pk, Role.EDITOR), binned=True, user=user_of(request)
        )
        return Response(status=204)


class Restore(APIView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, pk: UUID) -> Response:
        bin.set_dataset_binned(
            dataset=find(request, Dataset.objects.all(), pk, Role.EDITOR), binned=False, user=user_of(request)
        )
        return Response(status=204)


class Bin(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: UUID) -> Response:
        """Erases what is in the project's bin, except what a model was trained on."""
        bin.empty_bin(find(request, Project.objects.all(), pk, Role.OWNER), user_of(request))
        return Response(status=204)


class Versions(generics.ListAPIView):
    serializer_class = VersionSerializer
    queryset = Version.objects.none()

    def get_queryset(self) -> QuerySet[Version]:
        return find(self.request, Dataset.objects.all(), self.kwargs["pk"]).versions.all()


class GoBack(APIView):
    @extend_schema(request=None, responses={204: None}, operation_id="datasets_versions_go_back")
    def post(self, request: Request, pk: UUID, number: int) -> Response:
        """Makes a new version in which this version's images have the labels and facts that they had then."""
        dataset = find(request, Dataset.objects.all(), pk, Role.EDITOR)
        version = get_object_or_404(dataset.versions, number=number)

        def restore() -> Response:
            go_back(version=version, user_id=user_of(request).pk)
            return Response(status=204)

        return once(request, restore)


class DatasetHealth(APIView):
    @extend_schema(responses=HealthSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        return Response(HealthSerializer(examine(current_version(find(request, Dataset.objects.all(), pk)))).data)
