"""What a retention rule removes, what it must leave, and what the rest then says."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from graticule.accounts.models import AuditEntry
from graticule.certificates import assessing
from graticule.certificates import services as certificates
from graticule.files.cleanup import remove_unused
from graticule.files.models import Blob, Site
from graticule.files.services import StoredFile, blob_key
from graticule.files.store import store
from graticule.inspections import trends
from graticule.inspections.models import Batch, Inspection, ResultPyramid, ScanTiles, TallyMark
from graticule.inspections.services import new_inspection
from graticule.jobs.models import Job
from graticule.registry.models import TrainedModel
from graticule.retention import services
from graticule.retention.services import apply_retention
from graticule_domain.errors import Conflict
from tests.support.particles import drawn, scattered
from tests.support.pictures import encoded

pytestmark = pytest.mark.storage


class Archive:
    """Kits' results as rows, so that each test can have the history that it needs."""

    def __init__(self, lab):
        self.lab, self.path = lab, f"/projects/{lab.project.pk}"
        self.model = TrainedModel.objects.create(
            project=lab.project,
            job=self.job("train"),
            manifest={"kind": "kit", "looks": {}, "classes": []},
            report={"metrics": {}},
        )

    def job(self, task, state="succeeded", **fields):
        return Job.objects.create(project=self.lab.project, created_by=self.lab.user, task=task, state=state, **fields)

    def add(self, verdict="pass", days=100, **fields):
        job = fields.pop("job", None) or self.job("predict")
        fields = {"headline": "A kit", "final_verdict": verdict, "original_id": stored(job.pk.bytes)} | fields
        (row := new_inspection(self.model, job=job, **fields)).save()
        age(Inspection.objects.filter(pk=row.pk), days)
        return row.pk

    def rule(self, **periods):
        response = self.lab.put(f"{self.path}/retention", **periods)
        assert response.status_code == 200, response.json()
        return response.json()["forecast"]

    def sweep(self, **periods):
        """The results that remain, which are as many as was forecast."""
        forecast = self.rule(**periods)
        apply_retention()
        left = set(Inspection.objects.filter(project=self.lab.project).values_list("pk", flat=True))
        assert len(left) == forecast["total"] - forecast["results"]
        return left

    def assess(self, **subject):
        return self.lab.get(f"{self.path}/assessment", **subject)

    def approve(self, **subject):
        return self.lab.post(f"{self.path}/certificates", **subject)

    def figures(self):
        return self.lab.get(f"{self.path}/dashboard", days=366)["whole"]


def stored(content):
    return StoredFile.of("a", io.BytesIO(content)).sha256


def age(rows, days):
    rows.update(**{name: F(name) - timedelta(days=days) for name in ("created_at", "updated_at")})


def together(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@pytest.fixture
def archive(lab):
    return Archive(lab)


def test_nothing_goes_by_default_in_another_project_or_while_the_site_is_paused(archive, other_lab):
    archive.add(days=9000), (theirs := Archive(other_lab).add(days=9000))
    apply_retention()
    assert len(archive.sweep()) == 1
    Site.objects.update(is_paused=True)
    archive.rule(days=30)
    apply_retention()
    assert Inspection.objects.count() == 2
    assert b"is paused" in archive.lab.client.get(f"{archive.path}/retention").content
    Site.objects.update(is_paused=False)
    assert not archive.sweep(days=30)
    assert Inspection.objects.get().pk == theirs


def test_a_rule_is_tried_before_it_is_saved_and_its_changes_are_audited(archive):
    lab, path = archive.lab, f"{archive.path}/retention"
    archive.add(), archive.add("fail"), archive.add("review", awaits_review=True), archive.add(days=1)
    assert lab.get(path, days=90)["forecast"] == {"results": 2, "size_bytes": 32, "held": 1, "total": 4}
    assert b"1 of 4 results" in lab.client.get(path, {"days": "", "passed_days": 30}).content
    assert lab.get(path)["rule"] == {"days": None, "passed_days": None}
    for wrong in ({"days": 0}, {"days": 29}, {"days": 10**12}, {"days": "x"}, {"days": 40, "passed_days": 41}):
        assert lab.put(path, **wrong).status_code == lab.client.get(f"/api/v1{path}", wrong).status_code == 400
        page = lab.client.get(path, wrong).content
        assert b'role="alert"' in page
        assert b"Save this rule" not in page
    assert lab.put(path, day=90).status_code == 400
    archive.rule(days=90), archive.rule(days=90), archive.rule()
    changes = AuditEntry.objects.filter(action="retention", user=lab.user).order_by("pk").values_list("old", "new")
    assert list(changes) == [({"days": None}, {"days": 90}), ({"days": 90}, {"days": None})]


def test_age_counts_from_the_last_change_and_passes_may_go_sooner(archive):
    archive.add(days=31), archive.add("fail", days=91)
    kept = {archive.add(days=29), archive.add("fail", days=89), archive.add("", days=89), touched := archive.add()}
    Inspection.objects.filter(pk=touched).update(updated_at=F("updated_at") + timedelta(days=99))
    assert archive.sweep(days=90, passed_days=30) == kept


def test_what_awaits_review_or_a_job_stays(archive):
    batch = Batch.objects.create(
        project=archive.lab.project, job=archive.job("batch", "queued"), model=archive.model, details={}
    )
    waiting = {archive.add("review", awaits_review=True), archive.add("", headline="")}
    busy = {archive.add(job=archive.job("predict", "running")), archive.add(batch=batch)}
    busy |= {corrected := archive.add(), taught := archive.add()}
    archive.job("correct", "queued", payload={"inspection": str(corrected)})
    archive.job("teach", "running", payload={"results": [str(taught)]})
    archive.add()
    assert archive.sweep(days=30) == waiting | busy
    Job.objects.update(state="succeeded", finished_at=F("created_at"))
    assert archive.sweep(days=30) == waiting
    assert sorted(Job.objects.values_list("task", flat=True)) == ["predict", "predict", "teach", "train"]


def test_a_lot_or_a_specimen_stays_whole(archive):
    kept = {archive.add("fail", lot="L1", specimen="A"), archive.add(days=1, lot=" l1", specimen="B")}
    kept |= {archive.add("fail", specimen="A"), archive.add(days=1, specimen="a"), archive.add(days=1)}
    archive.add("fail", lot="L2", specimen="A"), archive.add("fail", specimen="B"), archive.add("fail")
    assert archive.sweep(days=30) == kept
    assert archive.assess(lot="L1")["verdict"] == archive.assess(specimen="A")["verdict"] == "fail"


def test_a_fail_outlasts_the_pass_that_it_overruled(archive):
    def history(serial, first, second):
        return {archive.add(days=200, serial=serial, **first), archive.add("fail", serial=serial, **second)}

    kept = history("1", {"lot": "L1"}, {"lot": "L2"}) | {archive.add(days=1, lot="L1"), archive.add(lot="L2")}
    history("2", {"lot": "L3"}, {"lot": "L3"}), history("3", {"specimen": "A"}, {"specimen": "A"})
    history("4", {}, {})
    archive.rule(days=30)
    apply_retention()
    assert Inspection.objects.exclude(pk__in=kept).values_list("serial", "final_verdict").get() == ("4", "fail")
    apply_retention()
    assert set(Inspection.objects.values_list("pk", flat=True)) == kept


def test_the_rest_of_a_lot_never_passes_midway_or_afterwards(archive, monkeypatch):
    (
        archive.add("fail", lot="L1", specimen="A"),
        archive.add(lot="L1", specimen="B"),
        archive.add(lot="L1", specimen="B"),
    )
    monkeypatch.setattr(services, "RESULTS_A_STEP", 2)
    monkeypatch.setattr(services, "STEPS_A_RUN", 1)
    archive.rule(days=30)
    apply_retention()
    assert list(Inspection.objects.values_list("specimen", flat=True)) == ["B", "B"]
    assert archive.assess(lot="L1")["verdict"] == "review"
    assert archive.assess(lot="L1", specimen="B")["verdict"] == "pass"
    assert archive.approve(lot="L1").status_code == 409
    apply_retention()
    assert archive.assess(lot="L1")["detail"] == assessing.REMOVED
    archive.add(days=0, lot="l1", specimen="A")
    for subject in ({"lot": "L1"}, {"lot": "L1", "specimen": "A"}):
        assert archive.assess(**subject)["reasons"] == [assessing.REMOVED]
        assert archive.approve(**subject).status_code == 409


def test_what_happens_between_the_search_and_the_removal_is_heeded(archive, monkeypatch):
    kept = {archive.add(lot="cited"), archive.add("fail", lot="grown"), archive.add("fail", specimen="grown")}
    kept |= {reviewed := archive.add("fail"), archive.add(days=40)}
    archive.add(lot="gone")
    archive.rule(days=30, passed_days=30)
    (step,) = services._steps(services.rule_of(archive.lab.project.pk))
    assert len(step) == 6
    assert archive.approve(lot="cited").status_code == 202
    kept |= {archive.add(days=0, lot="grown"), archive.add(days=0, specimen="grown")}
    age(Inspection.objects.filter(pk=reviewed), -100)
    monkeypatch.setattr(services, "_steps", lambda rule: [step])
    assert archive.sweep(days=50) == kept


def test_an_approval_whose_results_have_just_gone_is_refused(archive):
    lab = archive.lab
    archive.add(lot="L1")
    drafted = certificates.draft(lab.project, "L1", "")
    assert not archive.sweep(days=30)
    with pytest.raises(Conflict, match="has removed"):
        certificates.approve(project=lab.project, user=lab.user, drafted=drafted, note="", verdict="pass")


def test_hosts_that_sweep_at_once_remove_each_result_once_and_none_that_is_being_certified(archive, monkeypatch):
    lots = [f"L{number}" for number in range(6)]
    for lot in lots:
        archive.add("fail", lot=lot), archive.add(lot=lot), archive.add(lot=lot)
    monkeypatch.setattr(services, "RESULTS_A_STEP", 2)
    archive.rule(days=30)
    before = archive.figures()
    answers, *_ = together(
        lambda: {lot: archive.approve(lot=lot).status_code for lot in lots[::-1]}, apply_retention, apply_retention
    )
    assert set(answers.values()) <= {202, 404, 409}
    assert sorted(Inspection.objects.values_list("lot", flat=True)) == sorted(
        [lot for lot in lots if answers[lot] == 202] * 3
    )
    logged = [pk for entry in AuditEntry.objects.filter(action="retention", user=None) for pk in entry.old["results"]]
    assert len(logged) == len(set(logged)) == 18 - Inspection.objects.count()
    assert archive.figures() | {"removed": 0} == before | {"removed": 0}


def test_the_dashboard_still_counts_what_has_gone(archive, monkeypatch):
    for verdict in ("pass", "pass", "pass", "fail"):
        last = archive.add(verdict)
    Inspection.objects.update(created_at=Inspection.objects.get(pk=last).created_at)
    archive.rule(passed_days=30)
    monkeypatch.setattr(services, "RESULTS_A_STEP", 2)
    totals, removals = trends._totals, [apply_retention]

    def read_just_before_a_removal(*arguments):
        found = totals(*arguments)
        if removals:
            removals.pop()()
        return found

    monkeypatch.setattr(trends, "_totals", read_just_before_a_removal)
    for _ in range(2):
        _, whole = trends.days_of(archive.lab.project.pk, 366)
        assert (Inspection.objects.count(), whole.results, whole.removed, whole.fail_rate) == (1, 4, 3, 0.25)
        TallyMark.objects.all().delete()


def test_tiles_and_bytes_go_unless_something_else_uses_them(archive):
    old = archive.add(master_id=(master := stored(b"master")), preview_id=stored(b"preview"))
    ResultPyramid.objects.create(inspection_id=old, tiles_id=stored(b"pyramid"), offsets=[])
    ScanTiles.objects.create(inspection_id=old, blob_id=(tiles := stored(b"tiles")), index={})
    archive.job("examine", parent=Inspection.objects.get().job)
    archive.add(days=1, original_id=master)
    assert archive.rule(days=30)["size_bytes"] == 16 + len("master" + "preview" + "pyramid" + "tiles")
    apply_retention()
    remove_unused(), remove_unused(timedelta(days=-1))
    assert [blob.pk for blob in Blob.objects.all()] == [master]
    assert Job.objects.count() == 2
    with pytest.raises(FileNotFoundError):
        store().open(blob_key(tiles))


def test_a_real_batch_loses_its_lots_but_not_the_certified_one(lab):
    fields = [encoded(drawn(scattered(seed, 30, 400, 240), 400, 240)) for seed in range(4)]
    dataset = lab.imported({"a.png": fields[0]}, kind="segmentation")
    model = lab.trained(dataset, method="threshold", params={})["result"]["model"]
    files = {f"L1/S/{number}.png": each for number, each in enumerate(fields)} | {"L2/S/0.png": fields[0]}
    mixed = lab.batch(model, files, naming="lot/specimen/*", um_per_px=1)
    lab.batch(model, {"L3/S/1.png": fields[1]}, naming="lot/specimen/*", um_per_px=1)
    archive = Archive(lab)
    lab.put(f"{archive.path}/specification", limits=[{"quantity": "d50_um", "max": 500}], min_fields=2)
    age(Inspection.objects.all(), 100)
    certificate = lab.finished(archive.approve(lot="L1"))["result"]["certificate"]
    before = archive.figures()

    assert len(archive.sweep(days=30)) == 4
    assert lab.get(f"/certificates/{certificate}")["flags"] == []
    assert archive.assess(lot="L1")["verdict"] == "pass"
    assert [each["id"] for each in lab.get("/batches")["results"]] == [mixed["id"]]
    assert b"removed some of its results" in lab.client.get(mixed["url"]).content
    assert Job.objects.filter(task__in=["batch", "predict"]).count() == 5
    assert (after := archive.figures())["results"] == 6
    assert after["measurements"] == pytest.approx(before["measurements"])
    assert AuditEntry.objects.get(action="retention", user=None).old["lots"] == ["L2", "L3"]
