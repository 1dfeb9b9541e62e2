from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest

from graticule_domain.errors import Refusal


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Shows a service's refusal on the form, which keeps what was typed."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, refusal.message)


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button whose page is shown again after a redirect."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, refusal.message)


def checked(form: BaseForm) -> dict[str, Any]:
    if not form.is_valid():
        field, errors = next(iter(form.errors.items()))
        raise Refusal(f"{form[field].label}: {errors[0]}" if field in form.fields else str(errors[0]))
    return form.cleaned_data
