import multiprocessing
import multiprocessing.forkserver
from multiprocessing.context import ForkServerContext


def fork_server(preloaded_module: str) -> ForkServerContext:
    """Starts a process that imports the module once, and forks children from that clean, single-threaded state.

    A worker has one such server, so only its first call's module counts.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([preloaded_module])
    multiprocessing.forkserver.ensure_running()
    return context
