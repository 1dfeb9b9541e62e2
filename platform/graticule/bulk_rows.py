"""Inserts many plain rows. `bulk_create` spends about as long on each as decoding a small image takes."""

import json
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from django.db import connection, transaction
from django.db.models import Field, JSONField, Model, UUIDField


def insert_rows(model: type[Model], rows: Sequence[Mapping[str, Any]], suffix: str = "", /, **shared: Any) -> None:
    """The rows' field names and `shared` must cover every required column. `suffix` is an ON CONFLICT clause."""
    if not rows:
        return
    fields = {field.name: field for field in model._meta.concrete_fields}
    columns = []
    for name in (names := [*rows[0], *shared]):
        values = [shared[name]] * len(rows) if name in shared else [row[name] for row in rows]
        convert = _converter(fields[name])
        columns.append([None if value is None else convert(value) for value in values] if convert else values)
    quote = connection.ops.quote_name
    listed, places = ", ".join(quote(str(fields[name].column)) for name in names), ", ".join(["%s"] * len(names))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({listed}) VALUES ({places}) {suffix}"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(statement, list(zip(*columns, strict=True)))


def _converter(field: Field) -> Callable[[Any], str] | None:
    """Both databases take these as text."""
    if isinstance(getattr(field, "target_field", field), UUIDField):
        return attrgetter("hex")
    return json.dumps if isinstance(field, JSONField) else None
