"""Tells every web process, through the broker, that some job has ended. No job or request waits for the broker here."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from kombu import Connection, Exchange, Queue

from graticule.jobs.broker import celery_app

_ENDS = Queue("ends", Exchange("ends", "fanout"))
_RETRY_SECONDS, _SILENT_SECONDS = 15, 60
_ended = threading.Event()
log = logging.getLogger(__name__)


def announce() -> None:
    _start_announcing()
    _ended.set()


def listen(heard: Callable[[], None]) -> None:
    """Calls `heard` from a thread of its own."""

    def consume(connection: Connection) -> None:
        # A connection that has long been silent may be dead, so it is made anew.
        with connection.Consumer(_ENDS, on_message=lambda _: heard(), no_ack=True), suppress(TimeoutError):
            while True:
                connection.drain_events(timeout=_SILENT_SECONDS)

    _keep_connected(consume)


@cache
def _start_announcing() -> None:
    def publish(connection: Connection) -> None:
        producer = connection.Producer(exchange=_ENDS.exchange)
        while _ended.wait():
            _ended.clear()
            producer.publish("")

    _keep_connected(publish)


def _keep_connected(work: Callable[[Connection], None]) -> None:
    def repeat() -> None:
        while True:
            try:
                with celery_app().connection_for_write() as connection:
                    work(connection.ensure_connection(max_retries=0))
            except Exception as error:
                log.warning("The broker does not carry word of jobs that end: %s", error)
                time.sleep(_RETRY_SECONDS)

    threading.Thread(target=repeat, name=f"{work.__name__} ends", daemon=True).start()
