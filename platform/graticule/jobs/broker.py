"""Wakes workers. Messages carry no state, so a lost or repeated one does no harm."""

import logging
from functools import cache

from celery import Celery
from django.conf import settings

WAKE_TASK = "graticule.wake"
WARM_TASK = "graticule.warm"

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
        worker_prefetch_multiplier=0,
    )
    return app


def send(queue: str, task: str = WAKE_TASK) -> None:
    """Never fails: the job's row is already safe, and the sweeper wakes workers for it when the broker is back."""
    try:
        with celery_app().producer_or_acquire() as producer:
            # Left to itself, kombu would try to connect for several seconds while the request waits.
            producer.connection.ensure_connection(max_retries=0)
            celery_app().send_task(task, queue=queue, producer=producer)
    except Exception as error:
        log.warning("The broker did not take a message for %s: %s", queue, error)


def check_broker() -> None:
    with celery_app().connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        connection.default_channel.queue_declare("ingest")
