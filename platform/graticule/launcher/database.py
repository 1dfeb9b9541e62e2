"""Gets the database ready before anything else starts."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from graticule.files.site_id import pair_database_and_store
from graticule.files.store import StoreUnavailable
from graticule_domain.errors import Refusal

_ADVISORY_LOCK = 0x67726174


def prepare(*, upgrade: bool) -> None:
    """Creates a new site's tables. Existing ones are migrated only with `upgrade`, as others may be using them."""
    try:
        with _alone():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                if executor.loader.applied_migrations and not upgrade:
                    raise Refusal(
                        "The database is from an older release. Stop the site and run: graticule manage migrate"
                    )
                call_command("migrate", verbosity=0)
            pair_database_and_store()
    except OperationalError as error:
        raise Refusal(f"The database does not answer ({error}). Check GRATICULE_DATABASE_URL.") from error
    except StoreUnavailable as error:
        raise Refusal(f"The file store does not answer ({error}). Check the GRATICULE_S3 and AWS variables.") from error
    finally:
        connection.close()


@contextmanager
def _alone() -> Iterator[None]:
    """The parts of a site may all be started at the same moment."""
    if connection.vendor != "postgresql":
        with FileLock(settings.HOME / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])
