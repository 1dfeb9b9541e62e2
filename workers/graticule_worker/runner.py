"""Claims a lane's jobs, and keeps their leases alive while they run."""

import contextlib
import json
import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from importlib.metadata import version

from django.conf import settings
from django.db import close_old_connections
from django.db.models import F, Value
from django.db.models.functions import Coalesce, Greatest

from graticule.jobs import broker, leases, register, scheduling
from graticule.jobs.models import Job, Method, Queue, Worker
from graticule.outages import skipped_in_outage
from graticule_vision.methods import METHODS
from graticule_worker.attempts import HANDED_BACK, Attempt
from graticule_worker.lanes import Lane
from graticule_worker.usage import measure_usage

_OFFERS, _OFFER_SECONDS = 8, 0.05
_LOOK_SECONDS, _WARM_SECONDS = 1, 1
_USAGE_SECONDS, _IDLE_USAGE_SECONDS = 2, 10
log = logging.getLogger(__name__)


class Runner:
    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.worker = Worker(
            name=Worker.name_of(lane.queue, os.getpid()),
            queue=lane.queue,
            device=lane.device,
            release=version("graticule"),
            methods={name: method.version for name, method in METHODS.items()},
        )
        self._claiming = threading.Lock()
        self._calls = queue.Queue[None](lane.slots)
        self.stopping = False
        self._held: set[Attempt] = set()
        self._usage, self._usage_due = measure_usage(lane.device), 0.0

    def announce(self) -> None:
        register.offer_methods(
            [
                Method(
                    name=method.name,
                    kind=method.kind,
                    version=method.version,
                    is_default=method.is_default,
                    needs_labels=method.needs_labels,
                    params_schema_json=json.dumps(method.params.model_json_schema()),
                )
                for method in METHODS.values()
            ]
        )
        register.enrol(self.worker)
        close_old_connections()

    def start(self) -> None:
        """The slots are threads, because CUDA and loaded models do not survive a fork."""
        chores = [("take a job", self._serve, 0.0)] * self.lane.slots + [
            ("send a heartbeat", self._pulse, min(1, settings.LEASE_SECONDS / 4)),
            ("record the use of memory", self._account, _USAGE_SECONDS),
            ("load models ahead of their use", self._keep_warm, _WARM_SECONDS),
        ]
        for chore in chores:
            threading.Thread(target=_repeat, args=chore, name=chore[0], daemon=True).start()

    def wake(self) -> None:
        with contextlib.suppress(queue.Full):
            self._calls.put_nowait(None)

    def drain(self) -> None:
        """Runs jobs until none waits."""
        while self._run_next():
            close_old_connections()

    def stop(self) -> None:
        """Hands running jobs back, so that another worker need not wait for their leases to run out."""
        self.stopping, deadline = True, time.monotonic() + self.lane.stop_seconds
        while (self._held or self._claiming.locked()) and time.monotonic() < deadline:
            for attempt in self._held.copy():
                attempt.leaving = True
            time.sleep(0.05)
        for attempt in self._held.copy():
            leases.hand_back(attempt.job, HANDED_BACK)
            attempt.stopped.set()
        Worker.objects.filter(pk=self.worker.pk).update(ending=Worker.STOPPED)

    def _serve(self) -> None:
        # Looking without a call makes up for a lost message, or a lost broker.
        with contextlib.suppress(queue.Empty):
            self._calls.get(timeout=_LOOK_SECONDS)
        self.drain()

    def _run_next(self) -> bool:
        with contextlib.ExitStack() as claiming:
            claiming.enter_context(self._claiming)
            self._give_way()
            jobs = [] if self.stopping else leases.claim(self.worker, self.lane.batch)
            if not (attempts := [Attempt(job) for job in jobs]):
                return False
            # A job's last try has the worker to itself, so that it is not blamed for a neighbour.
            is_last_try = jobs[0].crashes + 1 >= leases.MOST_CRASHES
            if is_last_try and self._held:
                leases.hand_back(jobs[0], "Its last try waits for a worker of its own.")
                while self._held:
                    time.sleep(0.05)
                return True
            self._held.update(attempts)
            if not is_last_try:
                claiming.close()
            try:
                self.lane.run(attempts)
            except Exception as error:
                for attempt in attempts:
                    attempt.settle(error)
            finally:
                self._held.difference_update(attempts)
        return True

    def _give_way(self) -> None:
        """A long job is better off on an idle worker than in a busy one's spare slot."""
        for _ in range(_OFFERS if self.lane.queue == Queue.BULK else 0):
            if not (self._held and register.has_idle_peer(self.worker) and scheduling.best_for(self.worker).exists()):
                return
            broker.send(self.lane.queue)
            time.sleep(_OFFER_SECONDS)

    def _keep_warm(self) -> None:
        if self.lane.warm and (loaded := self.lane.warm()) != self.worker.loaded:
            self.worker.loaded = loaded
            register.report_alive(self.worker)

    def _pulse(self) -> None:
        register.report_alive(self.worker)
        for attempt in self._held.copy():
            if not leases.renew(attempt.job):
                attempt.stopped.set()

    def _account(self) -> None:
        held = self._held.copy() if self.lane.batch == 1 else set()
        # Measuring reads every process of the host, which holds up a prediction.
        if not held and time.monotonic() < self._usage_due:
            return
        self._usage_due = time.monotonic() + _IDLE_USAGE_SECONDS
        before, usage = self._usage, measure_usage(self.lane.device)
        self._usage, self.worker.memory_bytes, self.worker.gpu = usage, usage.memory_bytes, usage.gpu
        for attempt in held:
            Job.objects.filter(pk=attempt.job.pk).update(
                peak_memory_bytes=Greatest(Coalesce("peak_memory_bytes", 0), Value(usage.memory_bytes)),
                cpu_seconds=F("cpu_seconds") + max(0, usage.cpu_seconds - before.cpu_seconds) / len(held),
            )


def _repeat(what: str, chore: Callable[[], None], seconds: float) -> None:
    while True:
        time.sleep(seconds)
        try:
            with skipped_in_outage(what):
                chore()
        except Exception:
            log.exception("A thread of the worker failed, and goes on.")
        close_old_connections()
