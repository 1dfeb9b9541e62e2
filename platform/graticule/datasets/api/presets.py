from uuid import UUID

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.accounts.access import find
from graticule.accounts.models import Project, Role
from graticule.datasets.models import ScalePreset
from graticule.rest.fields import ScaleField
from graticule.rest.requests import StrictSerializer
from graticule_domain import limits
from graticule_domain.errors import Refusal


class PresetSerializer(StrictSerializer):
    id = serializers.UUIDField(read_only=True)
    name = serializers.CharField(max_length=limits.NAME_CHARACTERS, help_text="The microscope and the objective.")
    um_per_px = ScaleField()
    width = serializers.IntegerField(min_value=1, max_value=limits.IMAGE_SIDE_PX, help_text="Of the calibration image.")
    height = serializers.IntegerField(min_value=1, max_value=limits.IMAGE_SIDE_PX)


class Presets(generics.ListAPIView):
    serializer_class = PresetSerializer
    queryset = ScalePreset.objects.none()

    def get_queryset(self) -> QuerySet[ScalePreset]:
        return find(self.request, Project.objects.all(), self.kwargs["pk"]).presets.all()

    @extend_schema(responses={201: PresetSerializer})
    def post(self, request: Request, pk: UUID) -> Response:
        project = find(request, Project.objects.all(), pk, Role.EDITOR)
        body = PresetSerializer.read(request)
        if project.presets.filter(name__iexact=body["name"]).exists():
            raise Refusal(f"There is already a preset named '{body['name']}'. Choose another name, or delete that one.")
        return Response(PresetSerializer(project.presets.create(**body)).data, 201)


class PresetDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: UUID) -> Response:
        """Images keep the scale that they were given."""
        find(request, ScalePreset.objects.all(), pk, Role.EDITOR).delete()
        return Response(status=204)
