"""How each queue runs its jobs. Only `train` and `infer` load torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graticule.jobs.models import Queue, Task
from graticule_worker.attempts import Attempt


@dataclass(frozen=True)
class Lane:
    queue: str
    run: Callable[[Sequence[Attempt]], None]
    device: str = "cpu"
    slots: int = 1
    """How many batches run at once."""
    batch: int = 1
    """How many waiting jobs are taken together."""
    warm: Callable[[], None] = lambda: None


def open_lane(queue: str) -> Lane:
    if queue == Queue.TRAIN:
        from graticule_worker.training_processes import TrainingProcesses

        processes = TrainingProcesses()
        return Lane(queue, processes.run, processes.device)
    if queue == Queue.INFER:
        from graticule_worker.tasks.predicting import Predicting

        predicting = Predicting()
        # While one slot's batch is in the network, the other's is being read or stored.
        return Lane(queue, predicting.run, predicting.device, slots=2, batch=16, warm=predicting.warm_newest)
    return Lane(queue, _run_in_place)


def _run_in_place(attempts: Sequence[Attempt]) -> None:
    from graticule_worker.tasks.importing import import_upload

    tasks = {Task.IMPORT: import_upload}
    for attempt in attempts:
        with attempt.guarded():
            tasks[Task(attempt.job.task)](attempt)
