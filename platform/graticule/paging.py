"""Pages of a table."""

from typing import Any

from django.core.exceptions import BadRequest, ValidationError
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

_ROWS = 50


def numbered(request: HttpRequest, rows: QuerySet[Any, Any]) -> Page:
    """The `page` for parts/pages.html."""
    return Paginator(rows, _ROWS).get_page(request.GET.get("page"))


def newest_first(request: HttpRequest, rows: QuerySet[Any], key: str = "created_at") -> dict[str, Any]:
    """The context for parts/older.html. A page is found by its last row, so the millionth is as near as any."""
    try:
        rows = rows.filter(**{f"{key}__lte": request.GET["from"]}) if "from" in request.GET else rows
    except (ValidationError, ValueError) as error:
        raise BadRequest from error
    found = list(rows.order_by(f"-{key}")[: _ROWS + 1])
    return {"rows": found[:_ROWS], "older": str(getattr(found[-1], key)) if len(found) > _ROWS else None}
