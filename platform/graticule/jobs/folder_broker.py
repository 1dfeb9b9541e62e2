"""A kombu transport over a folder of named pipes.

kombu's own filesystem transport polls, and lets a reader find half a message. A pipe wakes its reader at once, and
takes a frame whole or not at all. A message is dropped if nobody listens or many wait already: it only says "look".
"""

import contextlib
import os
import select
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json

_WAIT_SECONDS = 0.5


class Channel(virtual.Channel):
    supports_fanout = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._pipes: dict[str, int] = {}

    def _pipe(self, queue: str) -> int:
        if queue not in self._pipes:
            path = Path(self.connection.client.transport_options["folder"], f"{queue}.pipe")
            path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                os.mkfifo(path, 0o600)
            # Open both ways, so that neither side waits for the other or sees an end.
            self._pipes[queue] = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        return self._pipes[queue]

    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        self._pipe(queue)

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        with contextlib.suppress(BlockingIOError):
            os.write(self._pipe(queue), json.dumps(message).encode().ljust(select.PIPE_BUF))

    def _put_fanout(self, exchange: str, message: Any, *args: Any, **kwargs: Any) -> None:
        """To the queue of the same name, which has one reader: an embedded site has one web process."""
        self._put(exchange, message)

    def _queue_bind(self, *binding: Any) -> None:
        """Names alone route messages."""

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        select.select([pipe := self._pipe(queue)], [], [], _WAIT_SECONDS)
        try:
            return json.loads(os.read(pipe, select.PIPE_BUF))
        except BlockingIOError:
            raise Empty from None

    def close(self) -> None:
        super().close()
        while self._pipes:
            os.close(self._pipes.popitem()[1])


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "filesystem"
