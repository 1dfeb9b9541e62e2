import time
from uuid import UUID

from django.core.files import File
from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.accounts.access import find, user_of, visible
from graticule.accounts.models import Role
from graticule.files.models import Transfer
from graticule.files.responses import download, serve
from graticule.files.transfers import only_file
from graticule.inspections import services
from graticule.inspections.filters import ResultFilter
from graticule.inspections.models import Inspection
from graticule.inspections.serializers import PredictionSerializer, ResultSerializer
from graticule.jobs.api import JobSerializer, job_response
from graticule.jobs.models import Job, State
from graticule.registry.models import TrainedModel
from graticule.rest.parsers import MultiPartParser
from graticule.rest.problems import problem
from graticule.rest.schema import DOWNLOAD, PICTURE


class Predict(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=PredictionSerializer, responses={200: ResultSerializer, 202: JobSerializer})
    def post(self, request: Request, pk: UUID) -> HttpResponseBase:
        """Classifies an image and stores the result. After 30 seconds the answer is the job, to be polled."""
        received = time.monotonic()
        model = find(request, TrainedModel.objects.only("project_id", "method"), pk, Role.OPERATOR)
        body = PredictionSerializer.read(request)
        if "upload" in body:
            file = only_file(find(request, Transfer.objects.filter(project=model.project_id), body.pop("upload")))
            body["image"] = File(file.open(), file.path.rpartition("/")[2])
        deadline = received + body.pop("deadline_ms") / 1000 if "deadline_ms" in body else None
        asked = services.request_inspection(model=model, user=user_of(request), name=body["image"].name, **body)
        if answered := services.await_answer(asked, deadline):
            return Response(ResultSerializer(answered, context={"request": request}).data)
        job = Job.objects.get(pk=asked.job_id)
        if job.state == State.FAILED:
            return problem(500 if job.traceback else 400, job.error, job=str(job.pk))
        return job_response(request, job, 202)


class Results(generics.ListAPIView):
    """The results of the caller's projects, newest first."""

    serializer_class = ResultSerializer
    filterset_class = ResultFilter
    queryset = Inspection.objects.none()

    def get_queryset(self) -> QuerySet[Inspection]:
        return visible(self.request, Inspection.objects.answered().defer("heat_png"))


class ResultDetail(APIView):
    @extend_schema(responses=ResultSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        inspection = find(request, Inspection.objects.answered(), pk)
        return Response(ResultSerializer(inspection, context={"request": request}).data)


class Preview(APIView):
    @extend_schema(responses=PICTURE)
    def get(self, request: Request, pk: UUID) -> FileResponse:
        inspection = find(request, Inspection.objects.filter(preview__isnull=False), pk)
        return serve(str(inspection.preview_id), inspection.preview_type)


class HeatMap(APIView):
    @extend_schema(responses=PICTURE)
    def get(self, request: Request, pk: UUID) -> HttpResponse:
        """A small translucent layer to stretch over the result's `crop`."""
        inspection = find(request, Inspection.objects.filter(heat_png__isnull=False), pk)
        return HttpResponse(inspection.heat_png, content_type="image/png")


class Original(APIView):
    @extend_schema(responses=DOWNLOAD)
    def get(self, request: Request, pk: UUID) -> FileResponse:
        inspection = find(request, Inspection.objects.answered(), pk)
        return download(inspection.original_id, inspection.image_name)
