"""One try at a job: its progress, and what becomes of it when something goes wrong."""

import logging
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import InterfaceError, OperationalError, close_old_connections

from graticule.files.store import StoreUnavailable
from graticule.jobs import leases
from graticule.jobs.models import Job
from graticule_domain.errors import Refusal
from graticule_vision.context import Cancelled

_PROGRESS_SECONDS = 0.4
_OUTAGE_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Attempt:
    job: Job
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set once the lease is gone, so that the work can stop early."""
    _reported_at: float = 0

    def progress(self, done: float, step: str) -> None:
        if self.stopped.is_set():
            raise Cancelled
        if time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            leases.heartbeat(self.job, progress=float(done), step=step)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns whatever the block raises into the job's fate."""
        try:
            yield
        except Exception as error:
            self.settle(error)

    def settle(self, error: Exception) -> None:
        close_old_connections()
        if isinstance(error, leases.LeaseLost | Cancelled):
            return
        if isinstance(error, Refusal):
            leases.fail(self.job, error.message)
        elif isinstance(error, BrokenProcessPool):
            leases.crashed(self.job, "a process that decodes its images was killed, most likely for lack of memory")
        elif isinstance(error, StoreUnavailable | OperationalError | InterfaceError):
            log.warning("Job %s met an outage and goes back to its queue: %s", self.job.pk, error)
            leases.hand_back(self.job, "Waiting for the database or the file store to answer.", _OUTAGE_RETRY_SECONDS)
        else:
            log.error("Job %s failed", self.job.pk, exc_info=error)
            sentence = "The job failed because of a fault in Graticule or its worker. A site admin can see the details."
            leases.fail(self.job, sentence, "".join(traceback.format_exception(error)).replace("\0", ""))
