"""Ties a database to its store."""

import io
from contextlib import closing

from graticule.files.models import Blob, Site
from graticule.files.store import Item, store
from graticule_domain.errors import Refusal

_KEY = "site-id"


def stored_site_id() -> str | None:
    try:
        with closing(store().open(_KEY)) as stream:
            return stream.read().decode()
    except FileNotFoundError:
        return None


def pair_database_and_store() -> None:
    """Marks a new database and a new store as one site, and refuses any other mixture."""
    store().prepare()
    site, stored = Site.objects.first(), stored_site_id()
    if stored is None and not Blob.objects.exists():
        site_id = str((site or Site.objects.create()).pk).encode()
        store().put([Item(_KEY, len(site_id), lambda: io.BytesIO(site_id))])
    elif site is None or stored != str(site.pk):
        raise Refusal(
            f"The database belongs to site {site.pk if site else 'none'} and the files to site {stored or 'none'}. "
            "Point GRATICULE_DATABASE_URL, GRATICULE_S3_BUCKET and GRATICULE_HOME at the parts of one site."
        )
