import uuid

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse

from graticule_domain import limits


class Record(models.Model):
    """A row whose id appears in addresses, and so must not be guessable."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class User(AbstractUser):
    """`is_superuser` marks a site admin, who is an owner of every project."""


class Role(models.IntegerChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = 1
    OPERATOR = 2
    EDITOR = 3
    OWNER = 4

    @property
    def slug(self) -> str:
        return self.name.lower()


class Project(Record):
    name = models.CharField(max_length=limits.NAME_CHARACTERS)

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "project"], name="one_role_in_a_project")]
