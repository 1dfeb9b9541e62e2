import mimetypes
from uuid import UUID

from django.db.models import QuerySet
from django.http import FileResponse, Http404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.accounts.access import find, user_of, visible
from graticule.accounts.models import Role
from graticule.datasets.models import Dataset
from graticule.files.responses import serve
from graticule.jobs.api import JobSerializer, job_response
from graticule.registry import services
from graticule.registry.models import TrainedModel
from graticule.rest.fields import LinkField, PydanticField
from graticule.rest.filters import ProjectFilter
from graticule.rest.requests import StrictSerializer
from graticule.rest.schema import PICTURE
from graticule_domain.reports import Figure, Manifest, Report
from graticule_domain.splits import SplitRequest, Subset
from graticule_domain.uploads import suffix_of


class NewTrainingSerializer(StrictSerializer):
    dataset = serializers.CharField()
    method = serializers.CharField(default=None, allow_null=True, help_text="The kind's default if left out.")
    params = serializers.DictField(default=dict, help_text="As the method's `params_schema` describes.")
    split = PydanticField(SplitRequest, required=False)


class ModelSerializer(serializers.ModelSerializer):
    dataset = serializers.UUIDField(source="version.dataset_id")
    dataset_version = serializers.IntegerField(source="version.number")
    classes = serializers.ListField(source="manifest.classes", child=serializers.CharField())
    summary = serializers.CharField(source="report.summary")
    url = LinkField("model", source="pk")

    class Meta:
        model = TrainedModel
        fields = [
            "id",
            "project",
            "name",
            "method",
            "dataset",
            "dataset_version",
            "classes",
            "summary",
            "created_at",
            "url",
        ]


class LinkedFigure(Figure, frozen=True):
    url: str


class FullReport(Report, frozen=True):
    figures: list[LinkedFigure]  # type: ignore[assignment]
    split: dict[Subset, list[str]]
    training: Manifest
    url: str


class Trainings(APIView):
    @extend_schema(request=NewTrainingSerializer, responses={202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Queues a training on the dataset's newest version."""
        body = NewTrainingSerializer.read(request)
        job = services.request_training(
            dataset=find(request, Dataset.objects.select_related("version"), body["dataset"], Role.EDITOR),
            user=user_of(request),
            method=body["method"],
            params=body["params"],
            split=body.get("split", SplitRequest()),
        )
        return job_response(request, job, 202)


class NewSuggestionsSerializer(StrictSerializer):
    model = serializers.CharField()


class Suggestions(APIView):
    @extend_schema(request=NewSuggestionsSerializer, responses={202: JobSerializer})
    def post(self, request: Request, pk: UUID) -> Response:
        """Has a model label the dataset's unlabelled images. They stay model-labelled until someone confirms them."""
        dataset = find(request, Dataset.objects.all(), pk, Role.EDITOR)
        model = find(request, TrainedModel.objects.all(), NewSuggestionsSerializer.read(request)["model"])
        return job_response(
            request, services.request_suggestions(dataset=dataset, model=model, user=user_of(request)), 202
        )


class Models(generics.ListAPIView):
    """The models of the caller's projects."""

    serializer_class = ModelSerializer
    filterset_class = ProjectFilter
    queryset = TrainedModel.objects.none()

    def get_queryset(self) -> QuerySet[TrainedModel]:
        return visible(self.request, TrainedModel.objects.select_related("version"))


class ModelDetail(APIView):
    @extend_schema(responses=ModelSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        model = find(request, TrainedModel.objects.select_related("version"), pk)
        return Response(ModelSerializer(model, context={"request": request}).data)


class ModelReport(APIView):
    @extend_schema(responses=FullReport)
    def get(self, request: Request, pk: UUID) -> Response:
        model = find(request, TrainedModel.objects.all(), pk)
        split: dict[str, list[str]] = {subset: [] for subset in Subset}
        for subset, name in model.cases.order_by("pk").values_list("subset", "entry__image__name"):
            split[subset].append(name)
        figures = [
            figure | {"url": request.build_absolute_uri(reverse("api:figure", args=[pk, figure["name"]]))}
            for figure in model.report["figures"]
        ]
        page = request.build_absolute_uri(model.get_absolute_url())
        return Response(model.report | {"figures": figures, "split": split, "training": model.manifest, "url": page})


class ReportFigure(APIView):
    @extend_schema(responses=PICTURE)
    def get(self, request: Request, pk: UUID, name: str) -> FileResponse:
        model = find(request, TrainedModel.objects.all(), pk)
        if name not in [figure["name"] for figure in model.report["figures"]]:
            raise Http404("The report has no figure of this name. Take the address from the report.")
        return serve(model.files.get(name=name).blob_id, mimetypes.types_map[suffix_of(name)])
