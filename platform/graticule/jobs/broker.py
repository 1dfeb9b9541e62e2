"""Wakes workers, and the requests that wait for them. A message has no state, so losing or repeating it is harmless."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from celery import Celery
from django.conf import settings
from kombu import Exchange, Producer, Queue

WAKE_TASK = "graticule.wake"
_ENDS = Queue("ends", Exchange("ends", "fanout"))
_RECONNECT_SECONDS = 60

_QUIET_SECONDS, _quiet_until = 15, 0.0
_sending = threading.Lock()
log = logging.getLogger(__name__)


@cache
def celery_app() -> Celery:
    # Without Celery's Django fix-up, which closes database connections around every message.
    app = Celery("graticule", fixups=[])
    app.conf.update(
        settings.BROKER,
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,
        broker_channel_error_retry=True,
        worker_prefetch_multiplier=0,
    )
    return app


def send(queue: str) -> None:
    _publish(lambda producer: celery_app().send_task(WAKE_TASK, queue=queue, producer=producer))


def announce_end() -> None:
    """Tells every web process that some job has ended."""
    _publish(lambda producer: producer.publish("", exchange=_ENDS.exchange, declare=[_ENDS.exchange]))


def listen_for_ends(heard: Callable[[], None]) -> None:
    """For ever. A connection that has long been silent is made anew, since it may be dead."""
    while True:
        try:
            with celery_app().connection_for_read() as connection:
                connection.ensure_connection(max_retries=0)
                with connection.Consumer(_ENDS, on_message=lambda _: heard(), no_ack=True), suppress(TimeoutError):
                    while True:
                        connection.drain_events(timeout=_RECONNECT_SECONDS)
        except Exception as error:
            log.warning("The broker does not tell of jobs that end: %s", error)
            time.sleep(_QUIET_SECONDS)


def _publish(message: Callable[[Producer], object]) -> None:
    """Never fails: the job's row is already safe, and whoever waits for it also looks unasked."""
    global _quiet_until
    # In turn, since those who wait for a place in kombu's pool would each try a silent broker for themselves.
    with _sending:
        if time.monotonic() < _quiet_until:
            return
        try:
            with celery_app().producer_or_acquire() as producer:
                # Left to itself, kombu would try to connect for several seconds while the request waits.
                producer.connection.ensure_connection(max_retries=0)
                message(producer)
        except Exception as error:
            # A broker that is silent takes seconds to fail, which each request must not wait for.
            _quiet_until = time.monotonic() + _QUIET_SECONDS
            log.warning("The broker did not take a message: %s", error)


def check_broker() -> None:
    with celery_app().connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        connection.default_channel.queue_declare("ingest")
