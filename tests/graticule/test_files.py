import io
import threading
import time
from contextlib import closing
from datetime import timedelta

import psycopg
import pytest
from django.db import connection

from graticule.files.cleanup import remove_unused
from graticule.files.folder_store import FolderStore
from graticule.files.models import Blob
from graticule.files.responses import download
from graticule.files.services import Content, blob_key, keep, local_path
from graticule.files.site_id import read_mark, write_mark
from graticule.files.store import Item, StoreUnavailable, store
from graticule.postgres import check_pooled
from tests.support.pictures import field_png, zipped

pytestmark = pytest.mark.storage


def read(content):
    with local_path(content.sha256) as path:
        return path.read_bytes()


def clean_up():
    """Once to notice what is unused, and once more after a grace period of no length."""
    remove_unused()
    time.sleep(0.01)
    remove_unused(timedelta())


def test_clean_up_removes_an_imported_zip_after_the_grace_period_and_keeps_its_images(lab):
    image, archive = field_png(), zipped({"a.png": field_png()})
    lab.imported({"a.zip": archive})
    remove_unused()
    remove_unused()
    assert read(Content.of(archive)) == archive
    clean_up()
    assert read(Content.of(image)) == image
    with pytest.raises(FileNotFoundError):
        read(Content.of(archive))


def test_clean_up_spares_an_upload_that_waits_for_its_import(lab):
    lab.send({"a.png": field_png()})
    clean_up()
    assert read(Content.of(field_png()))


def test_an_upload_during_clean_up_of_the_same_bytes_survives(lab, monkeypatch):
    keep([content := Content.of(b"wanted again")])
    upload = threading.Thread(target=lambda: (keep([content]), connection.close()))
    delete = type(store()).delete

    def delete_while_uploading(self, key):
        upload.start()
        upload.join(0.5)
        delete(self, key)

    monkeypatch.setattr(type(store()), "delete", delete_while_uploading)
    clean_up()
    upload.join()
    assert read(content) == b"wanted again"
    assert Blob.objects.get().unused_since is None


def test_an_interrupted_write_leaves_no_file(tmp_path):
    class Interrupted(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise OSError("No space left on device")
            return super().read(2)

    with pytest.raises(StoreUnavailable):
        FolderStore(tmp_path).put([Item("key", 7, lambda: Interrupted(b"partial"))])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damaged", [b"sound", b"sound bytez", b"sound bytes and more", b""])
def test_a_sound_copy_mends_a_damaged_file(lab, damaged):
    keep([content := Content.of(b"sound bytes")])
    store().delete(key := blob_key(content.sha256))
    write_mark(key, damaged.decode())
    keep([content])
    assert read_mark(key) == "sound bytes"


def test_an_emptied_folder_of_a_bucket_keeps_a_marker_that_no_listing_shows(lab):
    if isinstance(store(), FolderStore):
        pytest.skip("A folder on disk is never swept")
    write_mark("emptied/file", "text")
    store().delete("emptied/file")
    assert store().size_bytes("emptied/") == 0
    assert not [each for each in store().listing() if each.key.startswith("emptied")]


def test_a_download_states_its_length_so_that_a_broken_one_shows(lab):
    keep([content := Content.of(b"eleven long")])
    with closing(download(content.sha256, "a.zip")) as response:
        assert response["Content-Length"] == "11"


def test_a_pool_of_dead_connections_is_given_up_at_the_first(lab):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no pool")
    connection.close()
    pool = connection.pool
    with pool.connection() as first, pool.connection() as second, pool.connection() as third:
        dead = [first, second, third]
    with psycopg.connect(**connection.get_connection_params()) as other:
        for each in dead:
            other.execute("SELECT pg_terminate_backend(%s, 5000)", [each.info.backend_pid])
    with pytest.raises(psycopg.Error):
        check_pooled(first)
    assert all(each.closed for each in dead)
    assert not Blob.objects.exists()
