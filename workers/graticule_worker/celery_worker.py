"""Connects a lane to Celery."""

import gc
import logging
import warnings

from celery import signals
from celery.exceptions import SecurityWarning

from graticule.jobs.broker import WAKE_TASK, celery_app
from graticule.outages import despite_outage
from graticule_worker.lanes import Lane
from graticule_worker.runner import Runner

log = logging.getLogger(__name__)


def run(lane: Lane) -> None:
    app, runner = celery_app(), Runner(lane)

    @app.task(name=WAKE_TASK, shared=False)
    def wake() -> None:
        runner.wake()

    def on_stop(**_: object) -> None:
        runner.stopping = True

    signals.worker_shutting_down.connect(on_stop)
    # Celery warns against root because of pickled messages, which are never accepted here.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # Any receiver stops Celery from replacing Django's logging set-up.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    worker = app.Worker(
        hostname=runner.worker.name,
        queues=[lane.queue],
        pool="solo",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
    )
    despite_outage("announce the worker", runner.announce)
    # Each full collection would otherwise go through all that was imported, and hold up every thread meanwhile.
    gc.freeze()
    runner.start()
    log.info("%s is ready on the %s.", runner.worker.name, lane.device.upper())
    try:
        worker.start()
    finally:
        # On this thread, because thread pools refuse work once it has ended.
        runner.stop()
