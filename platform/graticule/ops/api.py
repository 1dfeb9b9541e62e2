from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.ops.health import ailments
from graticule.rest.problems import problem


class Health(APIView):
    authentication_classes = []
    permission_classes = []

    @extend_schema(responses=inline_serializer("Health", {"status": serializers.CharField()}))
    def get(self, request: Request) -> HttpResponseBase:
        """200 once the database, the broker, the file store and a worker on each queue answer; else 503."""
        found = ailments()
        return problem(503, " ".join(found)) if found else Response({"status": "ok"})
