"""Wakes workers. Messages carry no state, so a lost or repeated one does no harm."""

import logging
import threading
import time
from functools import cache

from celery import Celery
from django.conf import settings

WAKE_TASK = "graticule.wake"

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
    """Never fails: the job's row is already safe, and idle workers look for rows every second."""
    global _quiet_until
    # In turn, since those who wait for a place in kombu's pool would each try a silent broker for themselves.
    with _sending:
        if time.monotonic() < _quiet_until:
            return
        try:
            with celery_app().producer_or_acquire() as producer:
                # Left to itself, kombu would try to connect for several seconds while the request waits.
                producer.connection.ensure_connection(max_retries=0)
                celery_app().send_task(WAKE_TASK, queue=queue, producer=producer)
        except Exception as error:
            # A broker that is silent takes seconds to fail, which each request must not wait for.
            _quiet_until = time.monotonic() + _QUIET_SECONDS
            log.warning("The broker did not take a message for %s: %s", queue, error)


def check_broker() -> None:
    with celery_app().connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        connection.default_channel.queue_declare("ingest")
