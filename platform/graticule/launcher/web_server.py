"""The web process: granian serving the Django site."""

import os
import resource
import sys
from functools import partial

from django.core.handlers.wsgi import WSGIHandler
from granian import Granian
from granian.constants import Interfaces

from graticule.launcher.setup import become_child, parent_pid, set_up_django
from graticule_domain import limits

# A prediction's thread sleeps while a worker computes, so there are many more threads than cores.
_THREADS = 128


def _load_site(server_pid: int, target: str) -> WSGIHandler:
    set_up_django()
    become_child(server_pid)
    return WSGIHandler()


def main(host: str, port: int) -> None:
    set_up_django()
    become_child(parent_pid())
    # Each loose file of an upload is an open temporary file.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, 6 * limits.LOOSE_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard))
    server = Granian(
        "graticule",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=_THREADS,
        workers_kill_timeout=3,
        log_enabled=False,
    )
    server.serve(target_loader=partial(_load_site, os.getpid()))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
