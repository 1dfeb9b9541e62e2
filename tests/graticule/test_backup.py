import json
import shutil
import sqlite3
import stat
import threading
from contextlib import closing

import pytest
from click.testing import CliRunner
from django.core import mail
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import JSONField, Value
from django.utils import timezone
from knox.models import AuthToken

from graticule.accounts import audit
from graticule.accounts import services as accounts
from graticule.accounts.models import AuditEntry, Project
from graticule.cli import main
from graticule.files.models import Blob, Site
from graticule.files.services import blob_key
from graticule.files.site_id import stored_site_id, write_mark
from graticule.files.store import StoreUnavailable, store
from graticule.jobs import handover, leases
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, State, Task, Worker
from graticule.launcher import database, schema
from graticule.notices.models import Delivery
from graticule.notices.outbox import send_due
from graticule.ops.backup import restoring, saving
from graticule.registry.models import CachedFeature
from graticule_domain.errors import Refusal
from tests.support import contents
from tests.support.pictures import field_png

pytestmark = pytest.mark.storage


@pytest.fixture(autouse=True)
def _own_folders(lab, settings, tmp_path, monkeypatch):
    settings.HOME, settings.WEIGHTS_FOLDER = tmp_path / "home", tmp_path / "weights"
    settings.HOME.mkdir()
    monkeypatch.setattr(saving, "has_workers", lambda: False)


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backups/monday"


@pytest.fixture
def wipe():
    """Empties the database and the store. The tests that follow get their tables whatever happens."""

    def empty(tables=True, files=True):
        cascade = "CASCADE" if connection.vendor == "postgresql" else ""
        with connection.constraint_checks_disabled(), connection.cursor() as cursor:
            for table in connection.introspection.table_names() if tables else ():
                cursor.execute(f"DROP TABLE {table} {cascade}")
        for each in list(store().listing()) if files else ():
            store().delete(each.key)

    yield empty
    store().delete("restoring")
    call_command("migrate", verbosity=0)


def running_job(lab):
    jobs.submit(project_id=lab.project.pk, user_id=lab.user.pk, task=Task.EXPORT, queue=Queue.BULK, title="Long")
    worker = Worker.objects.create(name="bulk@host:1", queue=Queue.BULK, device="cpu", seen_at=timezone.now())
    return leases.claim(worker)[0]


def elsewhere(work):
    """On a connection of its own, as another process would."""

    def run():
        with closing(connection):
            work()

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()


def once_before(monkeypatch, module, name, work, when=lambda *arguments: True):
    real, left = getattr(module, name), [work]

    def call(*arguments, **options):
        if left and when(*arguments):
            left.pop()()
        return real(*arguments, **options)

    monkeypatch.setattr(module, name, call)


def test_a_restore_that_failed_is_repeated_into_a_paused_new_site(lab, backup, wipe, monkeypatch):
    lab.imported({"a/1.png": field_png("lamellar", 1)})
    CachedFeature.objects.create(key="k", values=bytes(range(256)))
    audit.record(None, None, "user", "Zoë \u2028 \\ ", old=Value(None, JSONField()), new={"b": 1e-7, "a": [None]})
    body = json.dumps({"title": "Long", "state": "failed", "error": None, "url": ""})
    lab.user.email = "owner@example.org"
    lab.user.save()
    Delivery.objects.create(recipient=lab.user, event="job.finished", body=body, due_at=timezone.now())
    leases.save_checkpoint(job := running_job(lab), b"half way")
    Blob.objects.create(sha256="0" * 64, size_bytes=5)
    before, old_id = contents.everything(), stored_site_id()
    saving.back_up(backup)
    assert not any(stat.S_IMODE(each.stat().st_mode) & 0o077 for each in [backup, *backup.rglob("*")])

    with pytest.raises(Refusal, match="database is not empty"):
        restoring.restore(backup)
    wipe(files=False)
    with pytest.raises(Refusal, match="file store is not empty"):
        restoring.restore(backup)
    wipe(tables=False)

    def fail():
        raise StoreUnavailable("away")

    once_before(monkeypatch, restoring, "fill_table", fail, lambda model, *_: model._meta.db_table == "jobs_job")
    once_before(monkeypatch, restoring, "_settle", fail)
    for _ in range(2):
        with pytest.raises(Refusal, match="away"):
            restoring.restore(backup)
        with pytest.raises(Refusal, match="restore into this site has not finished"):
            database.prepare(upgrade=True)
    with monkeypatch.context() as lagging:
        lagging.setattr(type(store()), "delete", lambda *_: None)
        restoring.restore(backup)
    database.prepare(upgrade=False)

    after = contents.everything()
    assert {name for name in before if before[name] != after[name]} == {"jobs.Job", "jobs.JobEvent"}
    assert AuditEntry.objects.filter(subject__startswith="Zoë", old__isnull=False).exists()
    assert stored_site_id() == str(Site.objects.get().pk) != old_id
    job.refresh_from_db()
    assert (job.state, job.crashes, bool(job.checkpoint), Worker.objects.count()) == (State.QUEUED, 0, True, 0)
    assert lab.get("/projects")["results"][0]["name"] == "Steel"
    send_due()
    assert not mail.outbox
    assert "to be sent: 1" in CliRunner().invoke(main, ["resume"]).output
    send_due()
    assert len(mail.outbox) == 1


def test_an_unfinished_restore_does_not_open_the_way_into_a_live_database(backup, wipe):
    manifest = saving.back_up(backup)
    write_mark("restoring", f"{manifest.id} {manifest.id}")
    with pytest.raises(Refusal, match="database is not empty"):
        restoring.restore(backup)


def test_resuming_can_discard_what_waits(lab):
    with pytest.raises(Refusal, match="not paused"):
        restoring.resume(discard_waiting=True)
    Site.objects.update(is_paused=True)
    Delivery.objects.create(recipient=lab.user, event="job.finished", body="{}", due_at=timezone.now())
    assert restoring.resume(discard_waiting=True) == 1
    assert Delivery.objects.get().state == "failed"


def test_files_that_go_during_a_backup_are_no_loss_and_later_rows_stay_out(lab, backup, monkeypatch):
    job = running_job(lab)
    leases.save_checkpoint(job, b"copied before the snapshot")

    def move_on():
        leases.save_checkpoint(job, b"in the first snapshot")
        handover.leave(job, b"a strip")
        # As the first of them is about to be read, the job ends and takes both away.
        once_before(monkeypatch, saving, "local_path", lambda: elsewhere(end))

    def end():
        leases.save_checkpoint(job, b"last")
        leases.publish(job, dict)

    once_before(monkeypatch, saving, "snapshot", move_on)
    monkeypatch.setattr(saving, "READERS", 1)
    once_before(
        monkeypatch,
        saving,
        "write_table",
        lambda: elsewhere(lambda: accounts.create_project(name="Late", owner=lab.user)),
    )
    manifest = saving.back_up(backup)

    assert Job.objects.get().state == State.SUCCEEDED
    assert (manifest.tables["accounts_project"].rows, Project.objects.count()) == (1, 2)
    assert (manifest.missing, manifest.tables["files_blob"].rows, manifest.tables["jobs_jobfile"].rows) == (set(), 0, 0)
    assert not list(backup.glob("blobs/*/*"))


def test_a_site_that_has_lost_a_file_is_backed_up_only_on_request(lab, backup):
    leases.save_checkpoint(running_job(lab), b"lost")
    store().delete(key := blob_key(Job.objects.get().checkpoint_id))
    with pytest.raises(Refusal, match=key):
        saving.back_up(backup)
    assert not list(backup.parent.iterdir())
    saving.back_up(backup, allow_missing=True)
    assert "lacks 1 file" in restoring.verify(backup).summary()
    with pytest.raises(Refusal, match="already exists"):
        saving.back_up(backup)


def test_a_damaged_or_newer_backup_is_refused_by_name(lab, backup, tmp_path):
    leases.save_checkpoint(running_job(lab), b"half way")
    saving.back_up(backup)
    blob, manifest = blob_key(Job.objects.get().checkpoint_id), json.loads((backup / "manifest.json").read_text())
    newer = manifest | {"release": "9.0", "migrations": [*manifest["migrations"], ["jobs", "0099_later"]]}
    for name, content, cause in [
        (blob, "half wax", f"{blob} has changed"),
        (blob, None, f"{blob} is missing"),
        ("tables/jobs_job.jsonl.gz", "", "jobs_job.jsonl.gz has changed"),
        ("manifest.json", None, "not a finished backup"),
        ("manifest.json", "{", "manifest.json cannot be read"),
        ("manifest.json", json.dumps(manifest | {"tables": {}}), "does not match the migrations"),
        ("manifest.json", json.dumps(newer), "newer release, 9.0, with the migration jobs.0099_later"),
        ("manifest.json", '{"format": 2, "release": "9.0"}', "newer release, 9.0, with format 2"),
    ]:
        copy = shutil.copytree(backup, tmp_path / "copy", dirs_exist_ok=True)
        (copy / name).unlink() if content is None else (copy / name).write_text(content)
        with pytest.raises(Refusal, match=cause):
            restoring.verify(copy)


def test_an_older_database_is_refused_copied_and_migrated_and_its_backup_restores(lab, backup, wipe, settings):
    """The tokens' table once had other columns, and so stands in for an older release."""
    AuthToken.objects.all().delete()
    call_command("migrate", "knox", "0006", verbosity=0)
    expiry, old_tokens = timezone.now(), schema.checked_models().get_model("knox.AuthToken").objects
    old_tokens.create(digest="d", salt="s", token_key="k", user_id=lab.user.pk, expires=expiry)
    with pytest.raises(Refusal, match=r"older release.*graticule migrate"):
        database.prepare(upgrade=False)
    assert "expires" in saving.back_up(backup).tables["knox_authtoken"].columns

    running_job(lab)
    with pytest.raises(Refusal, match="bulk@host:1 is still running"):
        database.migrate()
    Worker.objects.update(ending=Worker.STOPPED)
    if connection.vendor == "sqlite":
        database.prepare(upgrade=True)
        (copy,) = (settings.HOME / "before-upgrade").iterdir()
        with closing(sqlite3.connect(copy)) as kept:
            assert len(kept.execute("SELECT expires FROM knox_authtoken").fetchall()) == 1
    else:
        with pytest.raises(Refusal, match="older release"):
            database.prepare(upgrade=True)
        assert database.migrate() >= 3
    assert not schema.pending()

    wipe()
    restoring.restore(backup)
    assert AuthToken.objects.get().expiry == expiry


def test_a_newer_or_altered_database_is_refused():
    recorder = MigrationRecorder(connection)
    recorder.record_applied("jobs", "0099_later")
    try:
        with pytest.raises(Refusal, match=r"newer release.*jobs\.0099_later"):
            database.prepare(upgrade=True)
    finally:
        recorder.record_unapplied("jobs", "0099_later")
    connection.cursor().execute("ALTER TABLE files_site RENAME COLUMN is_paused TO other")
    try:
        with pytest.raises(Refusal, match="files_site differs in the column is_paused"):
            database.prepare(upgrade=True)
    finally:
        connection.cursor().execute("ALTER TABLE files_site RENAME COLUMN other TO is_paused")
