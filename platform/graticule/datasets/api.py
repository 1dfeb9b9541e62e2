from itertools import zip_longest
from uuid import UUID

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.accounts.access import find, user_of, visible
from graticule.accounts.models import Project, Role
from graticule.datasets import serializers as shapes
from graticule.datasets.browsing import chosen_version, entries_of
from graticule.datasets.models import Dataset, Entry, Image, Version
from graticule.datasets.uploads import Incoming, create_dataset
from graticule.datasets.versions import set_crop
from graticule.files.services import download, serve
from graticule.jobs.api import JobSerializer
from graticule.rest.filters import ProjectFilter
from graticule.rest.pagination import ByPosition
from graticule.rest.parsers import MultiPartParser
from graticule.rest.schema import DOWNLOAD, PICTURE

_STARTED = inline_serializer("StartedImport", {"id": serializers.UUIDField(), "job": JobSerializer()})


class Datasets(generics.ListAPIView):
    """The datasets of the caller's projects."""

    parser_classes = [MultiPartParser]
    serializer_class = shapes.DatasetSummarySerializer
    filterset_class = ProjectFilter
    queryset = Dataset.objects.none()

    def get_queryset(self) -> QuerySet[Dataset]:
        return visible(self.request, Dataset.objects.select_related("version"))

    @extend_schema(request=shapes.NewDatasetSerializer, responses={202: _STARTED})
    def post(self, request: Request) -> Response:
        """Imports a zip, loose files or a folder."""
        body = shapes.NewDatasetSerializer.read(request)
        upload = create_dataset(
            project=find(request, Project.objects.all(), body["project"], Role.EDITOR),
            user=user_of(request),
            name=body["name"],
            kind=body["kind"],
            files=[Incoming(path or file.name, file) for file, path in zip_longest(body["file"], body.get("path", []))],
        )
        return Response({"id": upload.dataset_id, "job": JobSerializer(upload.job).data}, 202)


class DatasetDetail(APIView):
    @extend_schema(responses=shapes.DatasetSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        return Response(shapes.DatasetSerializer(find(request, Dataset.objects.select_related("version"), pk)).data)


class Versions(generics.ListAPIView):
    serializer_class = shapes.VersionSerializer
    queryset = Version.objects.none()

    def get_queryset(self) -> QuerySet[Version]:
        return find(self.request, Dataset.objects.all(), self.kwargs["pk"]).versions.all()


@extend_schema(
    parameters=[
        OpenApiParameter("version", int, description="The newest by default."),
        OpenApiParameter("label", str, description="Empty for unlabelled images."),
    ]
)
class Images(generics.ListAPIView):
    serializer_class = shapes.ImageSerializer
    pagination_class = ByPosition
    queryset = Entry.objects.none()

    def get_queryset(self) -> QuerySet[Entry]:
        dataset = find(self.request, Dataset.objects.select_related("version"), self.kwargs["pk"])
        return entries_of(chosen_version(dataset, self.request.GET), self.request.GET)


class Crop(APIView):
    @extend_schema(request=shapes.NewCropSerializer, responses=shapes.ImageSerializer)
    def put(self, request: Request, pk: UUID) -> Response:
        """Changes the part of the image that models see. This makes a new version of its dataset."""
        image = find(request, Image.objects.all(), pk, Role.EDITOR)
        set_crop(image=image, user_id=user_of(request).pk, **shapes.NewCropSerializer.read(request))
        return Response(shapes.ImageSerializer(image.entries.get(removed_in=None), context={"request": request}).data)


class Thumbnail(APIView):
    @extend_schema(responses=PICTURE)
    def get(self, request: Request, pk: UUID) -> FileResponse:
        return serve(find(request, Image.objects.all(), pk).thumbnail_id, "image/jpeg")


class Preview(APIView):
    @extend_schema(responses=PICTURE)
    def get(self, request: Request, pk: UUID) -> FileResponse:
        """The whole upright image, as a browser can show it."""
        image = find(request, Image.objects.all(), pk)
        return serve(image.preview_id, image.preview_type)


class Original(APIView):
    @extend_schema(responses=DOWNLOAD)
    def get(self, request: Request, pk: UUID) -> FileResponse:
        """The file, byte for byte as it was uploaded."""
        image = find(request, Image.objects.all(), pk)
        return download(image.original_id, image.name)
