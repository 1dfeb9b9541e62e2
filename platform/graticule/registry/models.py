from django.db import models
from django.urls import reverse

from graticule.accounts.models import Project, Record
from graticule.datasets.models import Entry, Version
from graticule.files.models import Blob
from graticule.jobs.models import Job


class TrainedModel(Record):
    project = models.ForeignKey(Project, models.CASCADE)
    version = models.ForeignKey(Version, models.RESTRICT, related_name="+")
    job = models.OneToOneField(Job, models.RESTRICT, related_name="+")
    name = models.TextField()
    method = models.CharField(max_length=50)
    manifest = models.JSONField(help_text="A copy of model.json.")
    report = models.JSONField()

    class Meta:
        verbose_name = "model"

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.pk])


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


class CachedFeature(models.Model):
    """A backbone's features of one image. It is in the database so that all workers share it."""

    key = models.CharField(max_length=64, primary_key=True)
    values = models.BinaryField(help_text="Little-endian float32.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
