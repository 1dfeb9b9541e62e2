from collections.abc import Iterable, Mapping
from typing import IO, Any

from rest_framework import parsers
from rest_framework.exceptions import APIException, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from graticule_domain import limits

_JSON_BYTES = 32 << 20


class TooLarge(APIException):
    status_code = 413


def _check_length(parser_context: Mapping[str, Any] | None, limit: int, stated: str) -> None:
    assert parser_context is not None
    if int(parser_context["request"].META.get("CONTENT_LENGTH") or 0) > limit:
        raise TooLarge(f"The request is over the limit of {stated}. Send it in smaller parts.")


class JSONParser(parsers.JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        _check_length(parser_context, _JSON_BYTES, f"{_JSON_BYTES >> 20} MB for JSON")
        try:
            return super().parse(stream, media_type, {"encoding": "utf-8-sig"})
        except RecursionError as error:
            raise ParseError("The JSON is nested too deeply. Send the fields that the API documents.") from error


class MultiPartParser(parsers.MultiPartParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        _check_length(parser_context, limits.UPLOAD_BYTES, f"{limits.UPLOAD_BYTES // limits.GB} GB")
        return super().parse(stream, media_type, parser_context)


class AnyAccept(DefaultContentNegotiation):
    """Each route has one kind of answer, so a client that asks for `image/*` is not turned away."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
