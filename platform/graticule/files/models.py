import uuid

from django.db import models


class Blob(models.Model):
    """Bytes in the store, named by their hash. A row refers to them with a protected foreign key."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    size_bytes = models.BigIntegerField()
    unused_since = models.DateTimeField(null=True, db_index=True)


class Site(models.Model):
    """One row, whose id is also kept in the store, so that a database is never used with another site's files."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
