from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm

from graticule_domain.errors import Refusal


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Shows a service's refusal on the form, which keeps what was typed."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, refusal.message)
