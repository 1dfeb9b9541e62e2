from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.accounts.access import find
from graticule.inspections.models import Inspection
from graticule.inspections.serializers import ResultSerializer
from graticule.jobs import services, status
from graticule.jobs.access import find_to_cancel
from graticule.jobs.models import Job, Method, Task
from graticule.rest.pagination import ByName


class JobSerializer(serializers.ModelSerializer):
    waiting_for = serializers.SerializerMethodField()
    error = serializers.SerializerMethodField()
    result = serializers.SerializerMethodField(help_text="`{model}` for a training, and the result for a prediction.")

    class Meta:
        model = Job
        fields = ["id", "task", "state", "progress", "step", "waiting_for", "attempt", "error", "result", "created_at"]
        read_only_fields = fields

    def get_waiting_for(self, job: Job) -> str | None:
        return status.waiting_for(job)

    def get_error(self, job: Job) -> str | None:
        return job.error or None

    def get_result(self, job: Job) -> dict[str, Any] | None:
        if job.task == Task.PREDICT and job.result:
            return ResultSerializer(Inspection.objects.get(job=job), context=self.context).data
        return job.result


class MethodSerializer(serializers.ModelSerializer):
    params_schema = serializers.DictField(help_text="A JSON Schema.")

    class Meta:
        model = Method
        fields = ["name", "kind", "version", "is_default", "params_schema"]


def job_response(request: Request, job: Job, status_code: int = 200) -> Response:
    return Response(JobSerializer(job, context={"request": request}).data, status_code)


class JobDetail(APIView):
    @extend_schema(responses=JobSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        return job_response(request, find(request, Job.objects.all(), pk))


class CancelJob(APIView):
    @extend_schema(request=None, responses=JobSerializer)
    def post(self, request: Request, pk: UUID) -> Response:
        """Cancels the job. One that has already ended stays as it is."""
        job = find_to_cancel(request, pk)
        services.cancel(job)
        job.refresh_from_db()
        return job_response(request, job)


class Methods(generics.ListAPIView):
    """The methods that workers have offered."""

    serializer_class = MethodSerializer
    pagination_class = ByName
    queryset = Method.objects.all()
