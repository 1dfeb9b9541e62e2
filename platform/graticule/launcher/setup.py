"""What each process does first."""

import os
import threading
import time
import warnings

import psutil


def set_up_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "graticule.settings"
    # Static files are served from the installed packages, so the folder that WhiteNoise looks for never exists.
    warnings.filterwarnings("ignore", "No directory at")
    django.setup()


def become_child(parent_pid: int) -> None:
    """Ties this process to its parent, so that not even a SIGKILL leaves an orphan or its temporary files."""
    from django.conf import settings

    from graticule.home import use_own_scratch

    use_own_scratch(settings.HOME)
    threading.Thread(target=_exit_after, args=(parent_pid,), name="lifeline", daemon=True).start()


def _exit_after(pid: int) -> None:
    try:
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(1)


def parent_pid() -> int:
    """The supervisor's, as it was when this process was started; asking the system would miss an early death."""
    return int(os.environ["GRATICULE_SUPERVISOR_PID"])
