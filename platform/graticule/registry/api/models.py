import mimetypes
from functools import partial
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
from graticule.jobs.api import JobSerializer, start_job
from graticule.registry import services
from graticule.registry.models import TrainedModel
from graticule.rest.fields import LinkField, PydanticField
from graticule.rest.filters import ProjectFilter
from graticule.rest.requests import StrictSerializer
from graticule.rest.schema import PICTURE
from graticule_domain.defects import Threshold
from graticule_domain.kinds import Kind
from graticule_domain.reports import (
    ClassificationMetrics,
    ClassScore,
    CylinderMetrics,
    DefectScore,
    Entrant,
    Figure,
    KitMetrics,
    Manifest,
    ObjectClassScore,
    PartScore,
    Report,
    SearchMap,
    SegmentationMetrics,
    WorkingPoint,
)
from graticule_domain.splits import SplitRequest, Subset
from graticule_domain.uploads import suffix_of


class NewTrainingSerializer(StrictSerializer):
    dataset = serializers.CharField()
    method = serializers.CharField(default=None, allow_null=True, help_text="The kind's default if left out.")
    params = serializers.DictField(default=dict, help_text="As the method's `params_schema` describes.")
    split = PydanticField(SplitRequest, required=False)
    needs_gpu = serializers.BooleanField(default=False, help_text="Waits for a GPU worker, even if others are idle.")


class ModelSerializer(serializers.ModelSerializer):
    dataset = serializers.UUIDField(
        source="version.dataset_id", default=None, allow_null=True, help_text="Null if imported."
    )
    dataset_version = serializers.IntegerField(source="version.number", default=None, allow_null=True)
    kind = serializers.CharField()
    classes = serializers.ListField(source="manifest.classes", child=serializers.CharField())
    summary = serializers.CharField(source="report.summary")
    caution = serializers.CharField(allow_null=True, help_text="Set if it tested too badly to act on unattended.")
    url = LinkField("model", source="pk")

    class Meta:
        model = TrainedModel
        fields = [
            "id",
            "project",
            "name",
            "kind",
            "method",
            "dataset",
            "dataset_version",
            "classes",
            "summary",
            "caution",
            "threshold",
            "created_at",
            "url",
        ]


class LinkedFigure(Figure, frozen=True):
    url: str


class FullReport(Report, frozen=True):
    metrics: ClassificationMetrics | SegmentationMetrics | KitMetrics | CylinderMetrics
    classes: list[ClassScore] | list[ObjectClassScore] | list[PartScore] | list[DefectScore]
    threshold: float | None = None
    working_points: list[WorkingPoint] = []
    warnings: list[str] = []
    methods: dict[str, KitMetrics | None] = {}
    """For a kit: each method's newest model on the same version and split."""
    leaderboard: list[Entrant] = []
    search: SearchMap | None = None
    confusion: list[list[int]] = []
    figures: list[LinkedFigure]  # type: ignore[assignment]
    split: dict[Subset, list[str]]
    training: Manifest
    url: str


class Trainings(APIView):
    @extend_schema(request=NewTrainingSerializer, responses={202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Queues a training on the dataset's newest version."""
        body = NewTrainingSerializer.read(request)
        train = partial(
            services.request_training,
            dataset=find(request, Dataset.objects.select_related("version"), body["dataset"], Role.EDITOR),
            user=user_of(request),
            method=body["method"],
            params=body["params"],
            split=body.get("split", SplitRequest()),
            needs_gpu=body["needs_gpu"],
        )
        return start_job(request, train)


class NewSuggestionsSerializer(StrictSerializer):
    model = serializers.CharField()


class Suggestions(APIView):
    @extend_schema(request=NewSuggestionsSerializer, responses={202: JobSerializer})
    def post(self, request: Request, pk: UUID) -> Response:
        """Has a model label the dataset's unlabelled images. They stay model-labelled until someone confirms them."""
        dataset = find(request, Dataset.objects.all(), pk, Role.EDITOR)
        model = find(request, TrainedModel.objects.all(), NewSuggestionsSerializer.read(request)["model"])
        return start_job(
            request, lambda: services.request_suggestions(dataset=dataset, model=model, user=user_of(request))
        )


class Models(generics.ListAPIView):
    """The models of the caller's projects."""

    serializer_class = ModelSerializer
    filterset_class = ProjectFilter
    queryset = TrainedModel.objects.none()

    def get_queryset(self) -> QuerySet[TrainedModel]:
        return visible(self.request, TrainedModel.objects.select_related("version"))


class WorkingPointSerializer(StrictSerializer):
    threshold = PydanticField(Threshold, allow_null=True, help_text="Null for the model's own.")


class ModelWorkingPoint(APIView):
    @extend_schema(request=WorkingPointSerializer, responses=ModelSerializer)
    def put(self, request: Request, pk: UUID) -> Response:
        """Sets the score from which a cylinder model reports a defect."""
        model = find(request, TrainedModel.objects.select_related("version"), pk, Role.EDITOR)
        services.set_working_point(model=model, user=user_of(request), **WorkingPointSerializer.read(request))
        return Response(ModelSerializer(model, context={"request": request}).data)


class ModelDetail(APIView):
    @extend_schema(responses=ModelSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        model = find(request, TrainedModel.objects.select_related("version"), pk)
        return Response(ModelSerializer(model, context={"request": request}).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: UUID) -> Response:
        """Erases its weights. Its results stay. 409 while an alias or a job needs it."""
        services.delete_model(find(request, TrainedModel.objects.all(), pk, Role.EDITOR), user_of(request))
        return Response(status=204)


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
        report = model.report | {"figures": figures, "split": split, "training": model.manifest, "url": page}
        if model.kind == Kind.KIT:
            report["methods"] = {
                name: each and each.report["metrics"] for name, each in services.side_by_side(model).items()
            }
        return Response(report)


class ReportFigure(APIView):
    @extend_schema(responses=PICTURE)
    def get(self, request: Request, pk: UUID, name: str) -> FileResponse:
        model = find(request, TrainedModel.objects.all(), pk)
        if name not in [figure["name"] for figure in model.report["figures"]]:
            raise Http404("The report has no figure of this name. Take the address from the report.")
        return serve(model.files.get(name=name).blob_id, mimetypes.types_map[suffix_of(name)])
