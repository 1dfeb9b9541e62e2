"""Lets requests wait for their jobs. One thread asks the database about all of them at once, whenever one has ended."""

import logging
import threading
import time
from collections.abc import Collection
from functools import cache
from uuid import UUID

from django.db import DatabaseError, close_old_connections, connection

from graticule.jobs import ends

# Looking unasked makes up for a lost message, or a lost broker.
_LOOK_SECONDS = 0.1
# On a busy site, jobs end faster than it pays to look.
_PAUSE_SECONDS_EACH, _LONGEST_PAUSE_SECONDS = 0.002, 0.02

log = logging.getLogger(__name__)
_waiting: dict[threading.Event, UUID] = {}
_called = threading.Event()
_starting = threading.Lock()


def wait_for(job_id: UUID, seconds: float) -> bool:
    """Whether the job ended in time."""
    # Hands a pooled connection back, so that waiting requests cannot use the pool up.
    close_old_connections()
    with _starting:
        _start_watching()
    _waiting[ended := threading.Event()] = job_id
    _called.set()
    try:
        return ended.wait(seconds)
    finally:
        del _waiting[ended]


@cache
def _start_watching() -> None:
    threading.Thread(target=_watch, name="job-watcher", daemon=True).start()
    ends.listen(_called.set)


def _open_among(ids: Collection[UUID]) -> set[UUID]:
    """In plain SQL, because building the query would take ten times as long as running it."""
    with connection.cursor() as cursor:
        places = ", ".join(["%s"] * len(ids))
        cursor.execute(
            f"SELECT id FROM jobs_job WHERE finished_at IS NULL AND id IN ({places})", [pk.hex for pk in ids]
        )
        return {UUID(str(pk)) for (pk,) in cursor.fetchall()}


def _watch() -> None:
    while True:
        if not _waiting:
            close_old_connections()
        _called.wait(_LOOK_SECONDS if _waiting else None)
        _called.clear()
        if not (watched := _waiting.copy()):
            continue
        try:
            still_open = _open_among(watched.values())
            for ended, pk in watched.items():
                if pk not in still_open:
                    ended.set()
            time.sleep(min(_PAUSE_SECONDS_EACH * len(still_open), _LONGEST_PAUSE_SECONDS))
        except DatabaseError as error:
            log.warning("Could not read the jobs that requests wait for: %s", error)
            close_old_connections()
            time.sleep(0.5)
