"""Lets requests wait for their jobs. One thread asks the database about all of them at once."""

import logging
import threading
import time
from collections import deque
from collections.abc import Collection
from functools import cache
from uuid import UUID

from django.db import DatabaseError, close_old_connections, connection

_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.002, 0.02

log = logging.getLogger(__name__)
_waiting: dict[threading.Event, tuple[UUID, float]] = {}
"""Each job, and when its request began to wait."""
_recent_seconds = deque([0.0], maxlen=5)
_changed = threading.Condition()


def wait_for(job_id: UUID, seconds: float) -> bool:
    """Whether the job ended in time."""
    # Hands a pooled connection back, so that waiting requests cannot use the pool up.
    close_old_connections()
    ended = threading.Event()
    with _changed:
        _start_watching()
        _waiting[ended] = job_id, (began := time.monotonic())
        _changed.notify()
    try:
        return ended.wait(seconds)
    finally:
        with _changed:
            _waiting.pop(ended, None)
            _recent_seconds.append(time.monotonic() - began)


@cache
def _start_watching() -> None:
    threading.Thread(target=_watch, name="job-watcher", daemon=True).start()


def _open_among(ids: Collection[UUID]) -> set[UUID]:
    """In plain SQL, because building the query would take ten times as long as running it."""
    with connection.cursor() as cursor:
        places = ", ".join(["%s"] * len(ids))
        cursor.execute(
            f"SELECT id FROM jobs_job WHERE finished_at IS NULL AND id IN ({places})", [pk.hex for pk in ids]
        )
        return {UUID(str(pk)) for (pk,) in cursor.fetchall()}


def _pause_seconds() -> float:
    """Each look takes a core from a model, so there are few before an answer is due, or when many wait."""
    with _changed:
        due = min((began for _, began in _waiting.values()), default=0) + min(_recent_seconds)
        pause = max(_POLL_SECONDS * len(_waiting), (due - time.monotonic()) / 2)
        return min(pause, _SLOWEST_POLL_SECONDS)


def _watch() -> None:
    while True:
        time.sleep(_pause_seconds())
        if not _waiting:
            close_old_connections()
        with _changed:
            _changed.wait_for(lambda: _waiting)
            watched = {ended: pk for ended, (pk, _) in _waiting.items()}
        try:
            still_open = _open_among(watched.values())
            for ended, pk in watched.items():
                if pk not in still_open:
                    ended.set()
        except DatabaseError as error:
            log.warning("Could not read the jobs that requests wait for: %s", error)
            close_old_connections()
            time.sleep(0.5)
