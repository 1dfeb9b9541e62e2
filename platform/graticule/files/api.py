from functools import partial
from itertools import islice
from uuid import UUID

from django.core.files import File
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graticule.accounts.access import find
from graticule.accounts.models import Project, Role
from graticule.files import transfers
from graticule.files.models import Transfer
from graticule.files.quota import charge
from graticule.files.services import StoredFile
from graticule.rest.idempotency import once
from graticule.rest.requests import StrictSerializer

_PIECE_BYTES = 1 << 16


class AnnouncedFileSerializer(StrictSerializer):
    path = serializers.CharField(trim_whitespace=False)
    size = serializers.IntegerField(min_value=0, help_text="In bytes.")


class NewUploadSerializer(StrictSerializer):
    project = serializers.CharField()
    files = AnnouncedFileSerializer(many=True, allow_empty=False)


class UploadSerializer(serializers.ModelSerializer):
    chunk_bytes = serializers.IntegerField(default=transfers.CHUNK_BYTES)
    missing = serializers.SerializerMethodField(help_text="The numbers of the chunks that have not come.")

    class Meta:
        model = Transfer
        fields = ["id", "size_bytes", "chunk_bytes", "missing"]

    def get_missing(self, transfer: Transfer) -> list[int]:
        return transfers.missing_chunks(transfer)


def stored_file(request: Request, project_id: UUID, sent: File | str) -> StoredFile:
    """Keeps a request's file, or the one file of the resumable upload that has this id."""
    if isinstance(sent, File):
        charge(project_id, sent.size)
        return StoredFile.of(str(sent.name), sent)
    file = transfers.only_file(find(request, Transfer.objects.filter(project=project_id), sent))
    return StoredFile.of(file.path.rpartition("/")[2], file.open())


class Uploads(APIView):
    @extend_schema(request=NewUploadSerializer, responses={201: UploadSerializer})
    def post(self, request: Request) -> Response:
        """Begins a resumable upload. Lay the files end to end, and send the result in chunks of `chunk_bytes`."""
        body = NewUploadSerializer.read(request)
        project = find(request, Project.objects.all(), body["project"], Role.OPERATOR)
        files = [(file["path"], file["size"]) for file in body["files"]]
        return once(
            request, lambda: Response(UploadSerializer(transfers.begin(project_id=project.pk, files=files)).data, 201)
        )


class UploadDetail(APIView):
    @extend_schema(responses=UploadSerializer)
    def get(self, request: Request, pk: UUID) -> Response:
        return Response(UploadSerializer(find(request, Transfer.objects.defer("files"), pk, Role.OPERATOR)).data)


class UploadChunk(APIView):
    @extend_schema(request={"application/octet-stream": OpenApiTypes.BINARY}, responses={204: None})
    def put(self, request: Request, pk: UUID, number: int) -> Response:
        transfer = find(request, Transfer.objects.defer("files"), pk, Role.OPERATOR)
        # In pieces, because each of the server's many threads keeps the memory of its largest read.
        pieces = iter(partial(request.stream.read, _PIECE_BYTES), b"") if request.stream else ()
        transfers.put_chunk(transfer, number, b"".join(islice(pieces, transfers.CHUNK_BYTES // _PIECE_BYTES + 1)))
        return Response(status=204)
