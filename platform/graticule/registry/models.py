from typing import Any

from django.db import models
from django.urls import reverse

from graticule.accounts.models import Project, Record
from graticule.datasets.models import Dataset, Entry, Version
from graticule.files.models import Blob
from graticule.jobs.models import Job
from graticule_domain.kinds import Kind
from graticule_domain.recipes import Recipe
from graticule_domain.reports import REPORTS, Report


class Undeleted(models.Manager["TrainedModel"]):
    def get_queryset(self) -> models.QuerySet[TrainedModel]:
        return super().get_queryset().filter(deleted_at=None)


class TrainedModel(Record):
    project = models.ForeignKey(Project, models.CASCADE)
    version = models.ForeignKey(Version, models.RESTRICT, null=True, related_name="+", help_text="Null if imported.")
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")
    name = models.TextField()
    method = models.CharField(max_length=50)
    manifest = models.JSONField(help_text="A copy of model.json.")
    report = models.JSONField()
    threshold = models.FloatField(null=True, help_text="The working point that someone chose in place of its own.")

    deleted_at = models.DateTimeField(null=True, help_text="Its files are gone, and results still name it.")

    objects = Undeleted()

    class Meta:
        verbose_name = "model"

    @property
    def kind(self) -> Kind:
        return Kind(self.manifest["kind"])

    @property
    def recipe(self) -> Recipe | None:
        return Recipe.model_validate(stored) if (stored := self.manifest["recipe"]) else None

    @property
    def needs(self) -> dict[str, Any]:
        """What a job that uses it asks of a worker."""
        return {"method": self.method, "method_version": self.manifest["method_version"]}

    @property
    def caution(self) -> str | None:
        metrics: Any = REPORTS[self.kind].model_fields["metrics"].annotation
        return metrics.model_validate(self.report["metrics"]).caution

    def read_report(self) -> Report:
        return REPORTS[self.kind].model_validate(self.report)

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.pk])


class Alias(Record):
    """A name that a line calls, whichever model is behind it."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    name = models.CharField(max_length=50)
    model = models.ForeignKey(TrainedModel, models.PROTECT, related_name="aliases")
    previous = models.ForeignKey(TrainedModel, models.SET_NULL, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_alias_of_a_name")]


class Warming(models.Model):
    """Asks every inference worker to load a model that an alias is about to switch to."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="+")
    until = models.DateTimeField()


class ModelUpload(models.Model):
    """A model's archive, until a worker has checked it."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    archive = models.ForeignKey(Blob, models.PROTECT, related_name="+")


class ModelFile(models.Model):
    """A file of the model's folder."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="files")
    name = models.CharField(max_length=100)
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")


class Case(models.Model):
    """An image's part in a training and, for a test image, the model's answer."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="cases")
    entry = models.ForeignKey(Entry, models.RESTRICT, related_name="+")
    subset = models.CharField(max_length=5)
    answer = models.TextField(default="")
    score = models.FloatField(null=True)
    needs_review = models.BooleanField(default=False)


class DatasetMap(Record):
    """The newest exploration of a dataset on one set of features."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    version_number = models.PositiveIntegerField()
    features = models.CharField(max_length=50)
    content = models.JSONField()

    class Meta:
        verbose_name = "exploration"

    def get_absolute_url(self) -> str:
        return reverse("exploration", args=[self.pk])


class CachedFeature(models.Model):
    """An image's features, or a finished cell of a search. It is in the database so that all workers share it."""

    key = models.CharField(max_length=64, primary_key=True)
    values = models.BinaryField(help_text="Little-endian float32.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
