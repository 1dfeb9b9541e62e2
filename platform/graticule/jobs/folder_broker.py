"""A kombu transport over a folder.

kombu's own filesystem transport writes a message under its final name, where a reader can find half of it. Here it is
renamed into place, and each queue has a folder of its own so that a poll lists only its own messages.
"""

import contextlib
import os
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json


class Channel(virtual.Channel):
    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], queue)

    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        self._folder(queue).mkdir(parents=True, exist_ok=True)

    def _messages(self, queue: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder(queue)) if not name.startswith("."))  # noqa: PTH208
        except FileNotFoundError:
            return []

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        self._new_queue(queue)
        name = f"{time.time_ns()}-{uuid.uuid4().hex}"
        draft = self._folder(queue) / f".{name}"
        draft.write_text(json.dumps(message))
        draft.replace(draft.with_name(name))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in self._messages(queue):
            path = self._folder(queue) / name
            # Whoever unlinks a message owns it. One left empty by a power cut is dropped: the sweeper sends another.
            with contextlib.suppress(FileNotFoundError, ValueError):
                content = path.read_bytes()
                path.unlink()
                return json.loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "filesystem"
