import json
import socket
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from graticule.accounts.models import Project, Record, User
from graticule.files.models import Blob


class Queue(models.TextChoices):
    INGEST = "ingest"
    TRAIN = "train"
    BULK = "bulk"
    INFER = "infer"


class Task(models.TextChoices):
    IMPORT = "import"
    TRAIN = "train"
    PREDICT = "predict"
    EXPORT = "export"
    SUGGEST = "suggest"
    OUTLINE = "outline"
    EXPLORE = "explore"
    CORRECT = "correct"
    READ_MASTER = "read-master"
    READ_PLANE = "read-plane"
    EXAMINE = "examine"
    BATCH = "batch"
    CLASSIFY = "classify"
    TEACH = "teach"
    CERTIFY = "certify"
    IMPORT_MODEL = "import-model"
    ONNX = "onnx"


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_STATES = (State.QUEUED, State.RUNNING)
LONG_TASKS = (
    *(Task.IMPORT, Task.TRAIN, Task.EXPORT, Task.SUGGEST, Task.EXPLORE),
    *(Task.BATCH, Task.TEACH, Task.CERTIFY, Task.IMPORT_MODEL, Task.ONNX),
)
"""Those that people follow, and are told the end of. A request waits for the others."""


FORMAT = 1
"""Of jobs' tasks and payloads. Raise it with any change that an older worker would misread."""


class Priority(models.IntegerChoices):
    LOW = -1
    NORMAL = 0
    HIGH = 1


class Job(Record):
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    created_by = models.ForeignKey(User, models.PROTECT, db_index=False)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    title = models.TextField()
    task = models.CharField(max_length=20, choices=Task)
    queue = models.CharField(max_length=20, choices=Queue)
    method = models.CharField(max_length=50, default="", help_text="Only a worker that offers it may take the job.")
    method_version = models.PositiveIntegerField(default=0, help_text="The least that the worker must offer.")
    format = models.PositiveIntegerField(default=FORMAT)
    needs_gpu = models.BooleanField(default=False)
    payload = models.JSONField(default=dict)
    request_id = models.CharField(max_length=64, default="")
    priority = models.SmallIntegerField(choices=Priority, default=Priority.NORMAL)
    turn = models.BigIntegerField(default=0, help_text="A project's waiting jobs have one turn each.")

    state = models.CharField(max_length=20, choices=State, default=State.QUEUED)
    awaits_children = models.BooleanField(default=False)
    parts = models.PositiveIntegerField(default=0, help_text="How many children it has had.")
    parts_ended = models.PositiveIntegerField(default=0)
    not_before = models.DateTimeField(null=True)
    attempt = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0)
    worker = models.TextField(default="")
    lease_until = models.DateTimeField(null=True)
    progress = models.FloatField(default=0)
    step = models.TextField(default="")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    curve = models.JSONField(default=list, help_text="Loss and validation score so far, of a training that iterates.")
    search = models.JSONField(null=True, help_text="The cells of a grid search so far.")
    checkpoint = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    finish_now = models.BooleanField(default=False, help_text="A user wants the best model so far.")

    result = models.JSONField(null=True)
    error = models.TextField(default="", help_text="A sentence for users.")
    traceback = models.TextField(default="", help_text="For admins. Empty when the input was at fault.")
    can_retry = models.BooleanField(default=False, help_text="It has failed, and its input is still kept.")
    peak_memory_bytes = models.BigIntegerField(null=True, help_text="Of its worker, as is the next.")
    cpu_seconds = models.FloatField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["state", "queue", "-priority", "turn", "created_at"], name="jobs_in_turn"),
            models.Index(fields=["queue", "finished_at"], name="jobs_lately_ended"),
            models.Index(fields=["project", "task", "created_at"], name="jobs_of_a_project"),
            models.Index(fields=["state", "queue", "project", "turn"], name="backlog_of_a_project"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def poll_ms(self) -> int:
        """How soon a page asks again. The longer its user has waited, the less a moment matters."""
        return min(1000, 100 + int((timezone.now() - self.created_at).total_seconds() * 30))


class JobEvent(models.Model):
    """A line of a job's log. What the job's own row tells is not repeated here."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="events")
    created_at = models.DateTimeField(auto_now_add=True)
    attempt = models.PositiveIntegerField()
    worker = models.TextField()
    text = models.TextField()


class PausedQueue(models.Model):
    queue = models.CharField(max_length=20, choices=Queue, primary_key=True)


class JobFile(models.Model):
    """Bytes that a job and its children hand to each other. They go when the job ends."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="files")
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")


class WorkerQuerySet(models.QuerySet["Worker"]):
    def live(self) -> WorkerQuerySet:
        return self.filter(seen_at__gt=Now() - timedelta(seconds=settings.LEASE_SECONDS), ending="")


class Worker(models.Model):
    """One Celery process, which serves one queue."""

    name = models.CharField(max_length=300, primary_key=True)
    queue = models.CharField(max_length=20, choices=Queue)
    device = models.CharField(max_length=20)
    release = models.CharField(max_length=50, default="")
    format = models.PositiveIntegerField(default=FORMAT)
    methods = models.JSONField(default=dict, help_text="The version of each.")
    loaded = models.JSONField(default=dict, help_text="By model: an empty text, or why it could not be loaded.")
    memory_bytes = models.BigIntegerField(null=True)
    gpu = models.JSONField(null=True)
    is_draining = models.BooleanField(default=False, help_text="It takes no new job.")
    ending = models.TextField(default="", help_text="How its process ended, where that is known.")
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    STOPPED = "it was stopped"

    @staticmethod
    def name_of(queue: str, pid: int) -> str:
        return f"{queue}@{socket.gethostname()}:{pid}"


class Method(models.Model):
    """A method that some worker has offered. The row outlives the worker, so jobs can be queued while it is away."""

    name = models.CharField(max_length=50, primary_key=True)
    kind = models.CharField(max_length=20)
    version = models.PositiveIntegerField()
    is_default = models.BooleanField()
    needs_labels = models.BooleanField()
    # Text, because Postgres's jsonb would reorder the parameters, and forms follow their order.
    params_schema_json = models.TextField()

    @property
    def params_schema(self) -> dict[str, Any]:
        return json.loads(self.params_schema_json)
