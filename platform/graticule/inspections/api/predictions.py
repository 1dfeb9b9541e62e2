import time
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from graticule.accounts.access import find, user_of
from graticule.accounts.models import Project, Role
from graticule.files.api import stored_file
from graticule.inspections import services
from graticule.inspections.api.results import result_response
from graticule.inspections.masters import Comparison, readable
from graticule.inspections.serializers import PredictionSerializer, ResultSerializer
from graticule.jobs.api import JobSerializer, submit_once, unanswered
from graticule.jobs.models import Job
from graticule.registry.aliases import find_alias
from graticule.registry.models import TrainedModel
from graticule.rest.parsers import MultiPartParser
from graticule_domain.defects import ScanRules


def called_model(request: HttpRequest, pk: UUID, alias: str | None) -> TrainedModel:
    """By its id, or by its project's id and an alias."""
    if alias:
        return find_alias(find(request, Project.objects.all(), pk, Role.OPERATOR).pk, alias).model
    return find(request, TrainedModel.objects.defer("report"), pk, Role.OPERATOR)


def details_of(request: Request, model: TrainedModel, body: dict[str, Any]) -> dict[str, Any]:
    """An `OrderSerializer`'s values as fields of an inspection. It stores a master's file."""
    rules, master = {name: body[name] for name in ScanRules.model_fields if name in body}, None
    if "master_id" in body:
        master = Comparison(find(request, readable().filter(project=model.project_id), body["master_id"]), rules)
    elif sent := body.get("master_upload") or body.get("master"):
        master = Comparison(stored_file(request, model.project_id, sent), rules)
    ordered = services.ordered_fields(
        model, body.get("expected"), master or (Comparison(None, rules) if rules else None)
    )
    return ordered | {name: body[name] for name in ("um_per_px", "specimen", "lot", "serial") if name in body}


class Predict(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=PredictionSerializer, responses={200: ResultSerializer, 202: JobSerializer})
    def post(self, request: Request, pk: UUID, alias: str | None = None) -> HttpResponseBase:
        """Inspects an image and stores the result. After 30 seconds the answer is the job, to be polled."""
        received, is_repeat = time.monotonic(), True
        model, body = called_model(request, pk, alias), PredictionSerializer.read(request)

        def prepare() -> dict[str, Any]:
            details = details_of(request, model, body)
            return details | {"image": stored_file(request, model.project_id, body.get("upload") or body["image"])}

        def submit(details: dict[str, Any]) -> Job:
            nonlocal is_repeat
            is_repeat = False
            return services.request_inspection(model=model, user=user_of(request), **details)

        job_id = submit_once(request, prepare, submit)
        deadline = received + body["deadline_ms"] / 1000 if "deadline_ms" in body else None
        answered = services.await_answer(job_id, deadline, is_repeat)
        if answered and not answered.error:
            return result_response(request, answered)
        job = Job.objects.get(pk=job_id)
        if answered:
            job.error += " It stays in its lot or specimen, for review."
        return unanswered(request, job)
