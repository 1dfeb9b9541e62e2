"""Errors raised outside REST views: a problem document under /api, and a page elsewhere."""

from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from graticule.rest.problems import problem


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return _error(
            request, 400, "The site is not set up for this host name. An admin can add it to GRATICULE_HOSTS."
        )
    return _error(request, 400, "The request is malformed or too large. Check it and send it again.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 403, str(exception))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.endswith("/"):
        return _error(request, 404, "Addresses here do not end in a slash. Leave it out.")
    return _error(request, 404, "There is nothing at this address, or it is in a project that you are not a member of.")


def server_error(request: HttpRequest) -> HttpResponse:
    return _error(request, 500, "The site failed to answer. Try again; an admin can find the cause in the site's log.")


def _error(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return problem(status, detail)
    # Rendered without the request, because the session may be what failed.
    page = render_to_string("error.html", {"title": HTTPStatus(status).phrase, "detail": detail})
    return HttpResponse(page, status=status)
