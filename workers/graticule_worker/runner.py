"""Claims a lane's jobs, and keeps their leases alive while they run."""

import json
import logging
import os
import socket
import threading

from django.conf import settings
from django.db import Error, close_old_connections

from graticule.jobs import leases, register
from graticule.jobs.models import Method, Worker
from graticule_vision.methods import METHODS
from graticule_worker.attempts import Attempt
from graticule_worker.lanes import Lane

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        name = f"{lane.queue}@{socket.gethostname()}:{os.getpid()}"
        self.worker = Worker(name=name, queue=lane.queue, device=lane.device, methods=list(METHODS))
        self._slots = threading.Semaphore(lane.slots)
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._held: set[Attempt] = set()

    def announce(self) -> None:
        register.offer_methods(
            [
                Method(
                    name=method.name,
                    kind=method.kind,
                    version=method.version,
                    is_default=method.is_default,
                    params_schema_json=json.dumps(method.params.model_json_schema()),
                )
                for method in METHODS.values()
            ]
        )
        register.report_alive(self.worker)
        close_old_connections()

    def start_pulse(self) -> None:
        threading.Thread(target=self._pulse, name="pulse", daemon=True).start()

    def drain(self) -> None:
        """Runs jobs until none waits. With every slot busy it returns at once: a busy slot will look again."""
        self._woken.set()
        while self._woken.is_set() and not self._stopping.is_set() and self._slots.acquire(blocking=False):
            try:
                self._woken.clear()
                self._run_next()
            except Error as error:
                log.warning("The database does not answer; the sweeper will wake this worker again: %s", error)
            finally:
                close_old_connections()
                self._slots.release()

    def stop(self) -> None:
        """Hands running jobs back at once, so that another worker need not wait for their leases to run out."""
        self._stopping.set()
        for attempt in self._held.copy():
            leases.hand_back(attempt.job)
            attempt.stopped.set()
        Worker.objects.filter(pk=self.worker.pk).delete()

    def _run_next(self) -> None:
        lane = self.lane
        jobs = leases.claim(worker=self.worker.name, queue=lane.queue, methods=METHODS, limit=lane.batch)
        if not jobs:
            return
        self._woken.set()
        attempts = [Attempt(job) for job in jobs]
        self._held.update(attempts)
        try:
            lane.run(attempts)
        finally:
            self._held.difference_update(attempts)

    def _pulse(self) -> None:
        while not self._stopping.wait(min(1, settings.LEASE_SECONDS / 4)):
            try:
                register.report_alive(self.worker)
                for attempt in self._held.copy():
                    try:
                        leases.heartbeat(attempt.job)
                    except leases.LeaseLost:
                        attempt.stopped.set()
            except Error as error:
                log.warning("The heartbeat did not reach the database: %s", error)
            close_old_connections()
