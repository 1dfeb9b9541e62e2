"""Ties a database to its store."""

import io

from graticule.files.models import Blob, Site
from graticule.files.store import Item, store
from graticule_domain.errors import Refusal

SITE_ID_KEY = "site-id"
RESTORING_KEY = "restoring"
"""It is in the store from the start of a restore to its end."""


def read_mark(key: str) -> str | None:
    try:
        with store().local_path(key) as path:
            return path.read_bytes().decode()
    except FileNotFoundError:
        return None


def write_mark(key: str, text: str) -> None:
    content = text.encode()
    store().put([Item(key, len(content), lambda: io.BytesIO(content))])


def stored_site_id() -> str | None:
    return read_mark(SITE_ID_KEY)


def pair_database_and_store() -> None:
    """Marks a new database and a new store as one site, and refuses any other mixture."""
    if stored_site_id() is None and not Blob.objects.exists():
        write_mark(SITE_ID_KEY, str((Site.objects.first() or Site.objects.create()).pk))
    check_pairing()


def check_pairing(site_model: type[Site] = Site) -> None:
    site_id, stored = site_model._base_manager.values_list("pk", flat=True).first(), stored_site_id()
    if site_id is None or stored != str(site_id):
        raise Refusal(
            f"The database belongs to site {site_id or 'none'} and the files to site {stored or 'none'}. "
            "Point GRATICULE_DATABASE_URL, GRATICULE_S3_BUCKET and GRATICULE_HOME at the parts of one site."
        )


def refuse_unfinished_restore() -> None:
    # A restore writes the site's id last. A store may go on showing the mark after its deletion.
    if stored_site_id() is None and read_mark(RESTORING_KEY):
        raise Refusal("A restore into this site has not finished. Run the same `graticule restore` again.")
