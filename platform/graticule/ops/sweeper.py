"""Repairs what a lost message or a dead worker leaves behind. Any number of sweepers may run at once."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import close_old_connections
from django.db.models.functions import Now

from graticule.datasets.exports import forget_old_exports
from graticule.files.cleanup import remove_unused
from graticule.files.transfers import forget_old_transfers
from graticule.home import remove_abandoned_scratch
from graticule.jobs import broker, leases
from graticule.jobs.models import Worker
from graticule.registry.services import forget_old_features

_SWEEP_SECONDS = 2
_TIDY_SECONDS = 3600

log = logging.getLogger(__name__)


def start(stop: threading.Event) -> None:
    for chore, seconds in ((sweep, _SWEEP_SECONDS), (tidy, _TIDY_SECONDS)):
        threading.Thread(target=_repeat, args=(chore, seconds, stop), name=chore.__name__, daemon=True).start()


def sweep() -> None:
    leases.requeue_expired()
    waiting = leases.ready_jobs().filter(created_at__lt=Now() - timedelta(seconds=1))
    # One message for each live worker: a busy one may swallow another's, and none pile up for a queue without any.
    for worker in Worker.objects.live():
        if waiting.filter(queue=worker.queue).exists():
            broker.send(worker.queue)
    remove_abandoned_scratch(settings.HOME)


def tidy() -> None:
    forget_old_transfers()
    forget_old_exports()
    remove_unused()
    forget_old_features()
    Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()


def _repeat(chore: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    while not stop.wait(seconds):
        try:
            chore()
        except Exception as error:
            log.warning("The sweeper could not %s, and will try again: %s", chore.__name__, error)
        close_old_connections()
