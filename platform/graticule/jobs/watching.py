"""Lets requests wait for their jobs. One thread asks the database about all of them at once."""

import logging
import threading
import time
from functools import cache
from uuid import UUID

from django.db import DatabaseError, close_old_connections

from graticule.jobs.models import OPEN_STATES, Job

_POLL_SECONDS = 0.005

log = logging.getLogger(__name__)
_waiting: dict[UUID, threading.Event] = {}
_changed = threading.Condition()


def wait_for(job: Job, seconds: float) -> bool:
    """Whether the job ended in time."""
    # Hands a pooled connection back, so that waiting requests cannot use the pool up.
    close_old_connections()
    ended = threading.Event()
    with _changed:
        _start_watching()
        _waiting[job.pk] = ended
        _changed.notify()
    try:
        return ended.wait(seconds)
    finally:
        with _changed:
            _waiting.pop(job.pk, None)


@cache
def _start_watching() -> None:
    threading.Thread(target=_watch, name="job-watcher", daemon=True).start()


def _watch() -> None:
    while True:
        time.sleep(_POLL_SECONDS)
        if not _waiting:
            close_old_connections()
        with _changed:
            _changed.wait_for(lambda: _waiting)
            watched = dict(_waiting)
        try:
            for pk in Job.objects.filter(pk__in=watched).exclude(state__in=OPEN_STATES).values_list("pk", flat=True):
                watched[pk].set()
        except DatabaseError as error:
            log.warning("Could not read the jobs that requests wait for: %s", error)
            close_old_connections()
            time.sleep(0.5)
