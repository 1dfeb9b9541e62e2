import json
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse

from graticule.accounts.models import Project, Record, User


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


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_STATES = (State.QUEUED, State.RUNNING)


class Job(Record):
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    created_by = models.ForeignKey(User, models.PROTECT, db_index=False)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    title = models.TextField()
    task = models.CharField(max_length=20, choices=Task)
    queue = models.CharField(max_length=20, choices=Queue)
    method = models.CharField(max_length=50, default="", help_text="Only a worker that offers it may take the job.")
    payload = models.JSONField(default=dict)

    state = models.CharField(max_length=20, choices=State, default=State.QUEUED)
    awaits_children = models.BooleanField(default=False)
    not_before = models.DateTimeField(null=True)
    attempt = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0)
    worker = models.TextField(default="")
    lease_until = models.DateTimeField(null=True)
    progress = models.FloatField(default=0)
    step = models.TextField(default="")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    result = models.JSONField(null=True)
    error = models.TextField(default="", help_text="A sentence for users.")
    traceback = models.TextField(default="", help_text="For admins. Empty when the input was at fault.")
    peak_memory_bytes = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "queue", "created_at"], name="jobs_in_turn"),
            models.Index(fields=["project", "task", "created_at"], name="jobs_of_a_project"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES


class WorkerQuerySet(models.QuerySet["Worker"]):
    def live(self) -> "WorkerQuerySet":
        return self.filter(seen_at__gt=Now() - timedelta(seconds=settings.LEASE_SECONDS))


class Worker(models.Model):
    """One Celery process, which serves one queue."""

    name = models.CharField(max_length=300, primary_key=True)
    queue = models.CharField(max_length=20, choices=Queue)
    device = models.CharField(max_length=20)
    methods = models.JSONField(default=list)
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()


class Method(models.Model):
    """A method that some worker has offered. The row outlives the worker, so jobs can be queued while it is away."""

    name = models.CharField(max_length=50, primary_key=True)
    kind = models.CharField(max_length=20)
    version = models.PositiveIntegerField()
    is_default = models.BooleanField()
    # Text, because Postgres's jsonb would reorder the parameters, and forms follow their order.
    params_schema_json = models.TextField()

    @property
    def params_schema(self) -> dict[str, Any]:
        return json.loads(self.params_schema_json)
