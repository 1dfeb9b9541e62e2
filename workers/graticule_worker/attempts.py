"""One try at a job: its progress, and what becomes of it when something goes wrong."""

import logging
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import close_old_connections
from structlog.contextvars import bound_contextvars

from graticule.jobs import leases
from graticule.jobs.models import Job, Queue
from graticule.outages import despite_outage, outage_of
from graticule_domain.errors import Refusal
from graticule_vision.context import Cancelled, Interrupted

_PROGRESS_SECONDS = 0.4
_MOST_RETRY_SECONDS = 30
HANDED_BACK = "Its worker was stopped, and handed it back."

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Attempt:
    job: Job
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set once the lease is gone, so that the work can stop early."""
    leaving: bool = False
    """Set when the worker is stopping. The work may still write."""

    def __post_init__(self) -> None:
        # Most predictions have ended before anyone could see their first step.
        self._reported_at = time.monotonic() if self.job.queue == Queue.INFER else 0

    def progress(self, done: float, step: str) -> None:
        if self.stopped.is_set():
            raise Cancelled
        if self.leaving:
            raise Interrupted
        if time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            leases.heartbeat(self.job, progress=float(done), step=step)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns whatever the block raises into the job's fate."""
        with bound_contextvars(job_id=str(self.job.pk), request_id=self.job.request_id):
            try:
                yield
            except Exception as error:
                self.settle(error)

    def settle(self, error: Exception) -> None:
        close_old_connections()
        despite_outage("record a job's end", lambda: self._settle(error))

    def _settle(self, error: Exception) -> None:
        if isinstance(error, Interrupted):
            leases.hand_back(self.job, HANDED_BACK)
        elif isinstance(error, leases.LeaseLost | Cancelled):
            pass
        elif isinstance(error, Refusal):
            leases.fail(self.job, error.message)
        elif isinstance(error, BrokenProcessPool):
            leases.crashed(self.job, "a process that decodes its images was killed, most likely for lack of memory")
        elif part := outage_of(error):
            log.warning("The job met an outage: %s", error, extra={"job_id": str(self.job.pk)})
            reason = f"{part} did not answer, or was full. The job will be tried again."
            leases.hand_back(self.job, reason, min(2 * self.job.attempt, _MOST_RETRY_SECONDS))
        else:
            log.error("The job failed", exc_info=error, extra={"job_id": str(self.job.pk)})
            sentence = "The job failed because of a fault in Graticule or its worker. A site admin can see the details."
            if isinstance(error, FileNotFoundError):
                sentence = "A file that the job needs is missing. A site admin can run `graticule doctor` to find it."
            leases.fail(self.job, sentence, "".join(traceback.format_exception(error)).replace("\0", ""))
