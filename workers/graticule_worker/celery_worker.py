"""Connects a lane to Celery."""

import logging
import threading
import warnings

from celery import signals
from celery.exceptions import SecurityWarning
from django.db import close_old_connections

from graticule.jobs.broker import WAKE_TASK, WARM_TASK, celery_app
from graticule_worker.lanes import Lane
from graticule_worker.runner import Runner

log = logging.getLogger(__name__)


def run(lane: Lane) -> None:
    app, runner = celery_app(), Runner(lane)

    @app.task(name=WAKE_TASK, shared=False)
    def wake() -> None:
        runner.drain()

    @app.task(name=WARM_TASK, shared=False)
    def warm() -> None:
        try:
            lane.warm()
        except Exception as error:
            log.warning("Could not load the newest model ahead of its first use: %s", error)
        close_old_connections()

    def on_ready(**_: object) -> None:
        runner.announce()
        runner.start_pulse()
        log.info("%s is ready on the %s.", runner.worker.name, lane.device.upper())
        threading.Thread(target=warm, daemon=True).start()

    def on_stop(**_: object) -> None:
        # This is called inside a signal handler, which may have interrupted a query on this thread.
        threading.Thread(target=runner.stop).start()

    signals.worker_ready.connect(on_ready)
    signals.worker_shutting_down.connect(on_stop)
    # Celery warns against root because of pickled messages, which are never accepted here.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # Any receiver stops Celery from replacing Django's logging set-up.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Threads, because CUDA and loaded models do not survive a fork. The spare ones take messages while slots are busy.
    worker = app.Worker(
        hostname=runner.worker.name,
        queues=[lane.queue],
        pool="threads",
        concurrency=lane.slots + 2,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
    )
    worker.start()
