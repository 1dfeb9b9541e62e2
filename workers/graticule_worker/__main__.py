"""One Celery process for one queue: `python -m graticule_worker QUEUE`, as `graticule worker` runs it."""

import sys

from graticule.launcher.setup import become_child, parent_pid, set_up_django

if __name__ == "__main__":
    set_up_django()
    from graticule_worker.celery_worker import run
    from graticule_worker.lanes import open_lane

    # The lane first: its fork server listens on a socket, whose path would be too long inside the scratch folder.
    lane = open_lane(sys.argv[1])
    become_child(parent_pid())
    run(lane)
