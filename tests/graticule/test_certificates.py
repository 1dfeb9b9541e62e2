"""Limits, verdicts of lots, and the PDFs that are issued for them."""

import hashlib
import io
import re

import pypdfium2
import pytest
import tifffile
from django.db import IntegrityError
from django.urls import reverse
from django.utils import timezone

from graticule.accounts.models import Role
from graticule.accounts.services import set_role
from graticule.certificates.models import Certificate
from graticule.files.cleanup import remove_if_unused
from graticule.inspections.models import Inspection
from graticule.registry.models import TrainedModel
from graticule_domain.pooling import Pooled
from graticule_domain.specifications import Limit
from graticule_domain.summaries import Summary
from graticule_vision.formats.outlines import ellipse
from graticule_worker.certificate import contents, typesetting
from tests.support.kits import kit_files, photo
from tests.support.particles import drawn, scattered
from tests.support.pictures import encoded, field_png
from tests.support.scan_line import BLOTS, ScanLine

MARKUP = '#panic("x") *a* $b$ <c> @d \\ ]'


class Desk:
    def __init__(self, lab, lot):
        self.lab, self.lot, self.path = lab, lot, f"/projects/{lab.project.pk}"

    def specify(self, **specification):
        return self.lab.put(f"{self.path}/specification", **specification)

    def send(self, model, content, **fields):
        return self.lab.finished(self.lab.predict(model, content, lot=self.lot, **fields), "infer")["result"]

    def review(self, result, **decision):
        assert self.lab.post(f"/inspections/{result['id']}/review", **decision).status_code == 200

    def assess(self, **subject):
        return self.lab.get(f"{self.path}/assessment", lot=self.lot, **subject)

    def approve(self, **body):
        return self.lab.post(f"{self.path}/certificates", lot=self.lot, **body)

    def issue(self, **body):
        job = self.lab.finished(self.approve(**body))
        assert job["state"] == "succeeded", job
        return self.lab.get(f"/certificates/{job['result']['certificate']}")

    def flags(self, certificate):
        return " ".join(self.lab.get(f"/certificates/{certificate['id']}")["flags"])

    def pdf(self, certificate):
        return b"".join(self.lab.client.get(certificate["pdf_url"]).streaming_content)

    def read(self, certificate):
        """Its text without white space, since lines wrap, and how many images it has."""
        pages = list(pypdfium2.PdfDocument(self.pdf(certificate)))
        images = [each for page in pages for each in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])]
        return squeezed("".join(page.get_textpage().get_text_bounded() for page in pages)), len(images)


def squeezed(text):
    return "".join(text.split())


def missing(text, *phrases):
    return [each for each in phrases if squeezed(each) not in text]


@pytest.mark.parametrize(
    ("value", "interval", "fields", "verdict", "reason"),
    [
        (0.85, (0.8, 0.9), 5, "pass", ""),
        (0.7, (0.61, 0.79), 5, "fail", ""),
        (0.97, (0.96, 0.98), 5, "fail", ""),
        (0.85, (0.79, 0.91), 5, "review", "crosses"),
        (0.75, (0.7, 0.8), 5, "review", "crosses"),
        (0.93, (0.9, 0.96), 5, "review", "crosses"),
        (0.85, (0.84, 0.86), 4, "review", "4 fields, and needs 5"),
        (0.1, (0.09, 0.11), 4, "review", "4 fields, and needs 5"),
        (0.85, None, 5, "review", "interval"),
        (None, None, 5, "review", "no such measurement"),
    ],
)
def test_a_limit_is_passed_or_failed_only_by_a_whole_interval(value, interval, fields, verdict, reason):
    pooled = Pooled.model_construct(
        field_count=fields,
        summary=Summary.model_construct(nodularity_by_area=value, field_area_mm2=1),
        intervals={"nodularity_by_area": interval} if interval else {},
    )
    check = Limit(quantity="nodularity_by_area", min=0.8, max=0.95).check("S1", pooled, 5)
    assert (check.verdict, check.limit) == (verdict, "≥ 80 and ≤ 95 %")
    assert reason in check.reason
    unscaled = pooled.model_copy(update={"summary": pooled.summary.model_copy(update={"field_area_mm2": None})})
    assert Limit(quantity="nodularity_by_area", min=0.8).check("S1", unscaled, 5).verdict == "review"


def test_a_specification_is_typed_in_percent_and_a_senseless_one_is_refused(lab, other_lab):
    desk = Desk(lab, "L1")
    form = {"nodularity_by_area_min": "80", "d50_um_max": "35.5", "allowed_classes": "a\n\n b", "min_fields": 3}
    assert lab.client.post(f"{desk.path}/specification", form).status_code == 302
    assert lab.get(f"{desk.path}/specification") == {
        "limits": [
            {"quantity": "nodularity_by_area", "min": 0.8, "max": None},
            {"quantity": "d50_um", "min": None, "max": 35.5},
        ],
        "allowed_classes": ["a", "b"],
        "min_fields": 3,
    }
    assert b'value="80"' in lab.client.get(f"{desk.path}/specification").content
    assert b"not over its max" in lab.client.post(f"{desk.path}/specification", form | {"d50_um_min": 40}).content
    d50 = {"quantity": "d50_um", "min": 1}
    for limits in (
        [{"quantity": "d50_um"}],
        [{"quantity": "area_fraction", "min": 80}],
        [d50 | {"min": "nan"}],
        [d50] * 2,
    ):
        assert desk.specify(limits=limits).status_code == 400
    assert desk.approve().status_code == 404
    assert Desk(lab, " ").approve().status_code == 400
    assert b"no result of this lot" in lab.client.get(f"{desk.path}/certificates?lot=L1").content
    set_role(project=lab.project, username="neighbour", role=Role.OPERATOR, by=lab.user)
    assert other_lab.put(f"{desk.path}/specification").status_code == 403
    assert other_lab.post(f"{desk.path}/certificates", lot="L1").status_code == 403


def test_a_measured_lot_is_certified_and_later_changes_flag_it_and_leave_it_as_it_is(lab, other_lab):
    desk, fields = (
        Desk(lab, f"Плавка {MARKUP}"),
        [encoded(drawn(scattered(n, 30, 400, 240), 400, 240)) for n in range(4)],
    )
    dataset = lab.imported({"a.png": fields[0]}, kind="segmentation")
    model = lab.trained(dataset, method="threshold", params={})["result"]["model"]
    limits = [{"quantity": "nodularity_by_area", "min": 0.8}, {"quantity": "d50_um", "min": 5, "max": 60}]
    desk.specify(limits=limits, min_fields=3)
    results = [desk.send(model, each, specimen="Δοκίμιο 1", um_per_px=1) for each in fields[:2]]
    desk.send(model, fields[0], specimen="Δοκίμιο 1", um_per_px=1)
    assert desk.assess()["verdict"] == "review"
    assert "2 fields, and needs 3" in desk.approve().json()["detail"]
    desk.send(model, fields[2], specimen="Δοκίμιο 1", um_per_px=1)
    unscaled = desk.send(model, fields[3], specimen="Δοκίμιο 1")
    refused = desk.approve()
    assert (refused.status_code, "Review is still awaited for 1 result" in refused.json()["detail"]) == (409, True)
    desk.review(unscaled, set_aside=True, note="Scratched")
    assert desk.approve(verdict="fail").status_code == 409

    first = desk.issue(verdict="pass")
    pdf, (text, images) = desk.pdf(first), desk.read(first)
    assert (first["number"], first["revision"], first["approved_by"], first["flags"]) == (1, 1, "owner", [])
    assert (hashlib.sha256(pdf).hexdigest(), images) == (first["sha256"], 4)
    found = [each["found"] for each in first["assessment"]["checks"]]
    assert not missing(text, "PASS", desk.lot, "≥ 80 %", *found, model, "owner", "Page 1 of")
    assert not missing(text, "Scratched", "Counted once", "Not shown: 1 result", "50 µm")
    assert not missing(text, f"Fields version 1 {dataset['id']}")
    assert other_lab.client.get(first["pdf_url"]).status_code == 404

    path = f"/inspections/{results[1]['id']}"
    lab.client.patch(f"/api/v1{path}", {"um_per_px": 1}, "application/json")
    assert desk.flags(first) == ""
    drawing = {"label": "graphite", "outline": [[ellipse(200, 120, 12, 12)]]}
    lab.finished(lab.post(f"{path}/corrections", revision=0, add=[drawing]))
    assert desk.flags(first) == "A result that it cites has changed."
    assert "Say in the note" in desk.approve().json()["detail"]
    desk.specify(limits=[{"quantity": "d50_um", "min": 100}], min_fields=3)
    lab.client.delete(f"/api/v1/models/{model}")
    second = desk.issue(note="A nodule was missed")
    assert (second["number"], second["revision"], second["assessment"]["verdict"]) == (1, 2, "fail")
    text = desk.read(second)[0]
    assert not missing(text, "FAIL", "Replaces Revision 1", "A nodule was missed", "Objects edited", "Since deleted")
    assert not missing(squeezed(desk.flags(first)), "later revision", "limits")
    assert desk.issue(specimen="ΔΟΚΊΜΙΟ  1")["number"] == 2

    remove_if_unused(first["sha256"])
    assert (desk.pdf(first), lab.get(f"/certificates/{first['id']}") | {"flags": []}) == (pdf, first)
    assert {
        lab.client.generic(verb, f"/api/v1/certificates/{first['id']}").status_code
        for verb in ("PUT", "PATCH", "DELETE")
    } == {405}
    with pytest.raises(IntegrityError):
        Certificate.objects.get(pk=first["id"]).save()
    assert [bool(each["flags"]) for each in lab.get(f"{desk.path}/certificates")["results"]] == [False, False, True]
    for page in (lab.client.get(first["url"]), lab.client.get(f"{desk.path}/certificates", {"lot": desk.lot})):
        assert (b"Flagged" in page.content, b"&lt;c&gt;" in page.content, b"<c>" in page.content) == (True, True, False)
    newer, older = lab.get(f"{desk.path}/audit", action="certificate")["results"][1:]
    assert (newer["old"], newer["new"]["verdict"], older["new"]["sha256"]) == (older["new"], "fail", first["sha256"])


def test_a_model_that_tested_badly_passes_a_lot_only_once_its_results_are_confirmed(lab):
    trained = lab.trained(dataset := lab.two_classes(), method="shape-svm", params={})["result"]["model"]
    desk, model = Desk(lab, "L1"), TrainedModel.objects.get(pk=trained)
    result = desk.send(trained, field_png("lamellar", 1))
    desk.specify(allowed_classes=list(dataset["classes"]))
    Inspection.objects.update(awaits_review=False)
    model.report["metrics"]["unreviewed_error_rate"] = 0
    model.save()
    assert desk.assess()["verdict"] == "pass"
    model.report["metrics"]["unreviewed_error_rate"] = 0.5
    model.save()
    assert "wrong on 50%" in desk.approve().json()["detail"]
    for page in (reverse("promotion", args=[trained]), f"{desk.path}/certificates?lot=L1", result["url"]):
        assert "wrong on 50%" in lab.client.get(page).text
    desk.review(result)
    assert desk.assess()["verdict"] == "pass"


def test_classes_are_judged_as_reviewed_and_a_change_before_the_pdf_is_written_issues_nothing(lab, monkeypatch):
    desk, model = Desk(lab, "L1"), lab.trained(lab.two_classes(), method="shape-svm", params={})["result"]["model"]
    results = [desk.send(model, field_png("lamellar", seed), serial=f"P{seed}") for seed in range(3)]
    for each in results:
        desk.review(each, label="lamellar")
    assert "which classes are allowed" in desk.approve().json()["detail"]
    desk.specify(allowed_classes=["Lamellar", "netwrok"], limits=[{"quantity": "d50_um", "min": 1}])
    assert "has a class named netwrok." in lab.client.get(f"{desk.path}/specification").text
    assert "has a class named netwrok." in desk.assess()["notes"][-1]
    assert "no specimen has been measured" in desk.approve().json()["detail"]
    desk.specify(allowed_classes=["Lamellar"])
    assert desk.assess()["verdict"] == "pass"
    desk.review(results[0], set_aside=True, note="Blurred")
    assert "Every result of serial P0 is set aside" in desk.approve().json()["detail"]
    desk.review(results[0], label="lamellar")

    approved = desk.approve()
    assert "being written" in desk.approve(note="Again").json()["detail"]
    desk.review(results[2], label="martensite", note="Needles")
    assert "No certificate was issued" in lab.finished(approved)["error"]
    assert not Certificate.objects.exists()

    monkeypatch.setattr(contents, "MOST_PICTURES", 1)
    certificate = desk.issue()
    text = desk.read(certificate)[0]
    assert (certificate["revision"], certificate["assessment"]["verdict"]) == (1, "fail")
    assert not missing(
        text, "Corrected: martensite", "Needles", "Not shown: 2 results", "martensite Serial P2 · Scale unknown"
    )
    waiting = lab.predict(model, field_png(), lot="l1")
    assert "yet to answer" in desk.approve(note="Again").json()["detail"]
    lab.finished(waiting, "infer")
    assert desk.flags(certificate) == "There are new results that it does not cite."


def test_a_slip_in_a_batch_takes_no_image_out_of_its_lot(lab):
    model = lab.trained(lab.two_classes(), method="shape-svm", params={})["result"]["model"]
    good, bad = field_png("lamellar", 1), field_png("network", 1)
    Desk(lab, "").specify(allowed_classes=["lamellar"])

    def assessed(lot, files, /, **fields):
        for each in lab.results(batch=lab.batch(model, files, **fields)["id"]):
            lab.post(f"/inspections/{each['id']}/review", label=each["label"] or "lamellar")
        found = Desk(lab, lot).assess()
        return found["verdict"], " ".join(found["reasons"])

    assert assessed("A", {"a.png": good, "t.csv": b"file,Heat\na.png,A\nelsewhere.png,Z"}) == ("pass", "")
    assert "Review is still awaited" in assessed("B", {"a.png": good, "t.csv": b"file,lot\na.png,B\nb.png,B"})[1]
    blank = {"a.png": good, "b.png": bad, "t.txt": "file\tlot\na.png\tC\nb.png\t".encode("utf-16")}
    assert "no lot, such as b.png" in assessed("C", blank)[1]
    assert "no lot" in assessed("D", {"D/1/a.png": good, "D/2/500x/b.png": bad}, naming="lot/specimen/*")[1]
    assert assessed("E", {"a.png": good, "b.jfif": bad}, lot="E")[0] == "fail"
    assert assessed("F", {"a.png": good, "b": bad}, lot="F")[0] == "fail"
    assert "specimens 1 and 2" in assessed("G", {"G/1/a.png": good, "G/2/a.png": good}, naming="lot/specimen/*")[1]
    (stray,) = (each for each in lab.results(verdict="fail") if each["image_name"] == "b.png")
    lab.client.patch(f"/api/v1/inspections/{stray['id']}", {"lot": "C"}, content_type="application/json")
    assert Desk(lab, "C").assess()["verdict"] == "fail"
    assert "Another lot has 2 of the very same pictures" in " ".join(Desk(lab, "C").assess()["notes"])
    assert re.findall(r'href="\?lot=(\w)"', lab.client.get(f"{Desk(lab, '').path}/certificates").text)[:2] == ["G", "F"]


def test_one_wrong_kit_or_scan_fails_its_lot_and_is_pictured(lab):
    desk, line = Desk(lab, "L1"), ScanLine(lab)
    kits = lab.trained(lab.imported(kit_files([0, 1]), kind="kit"), method="pimg", params={})["result"]["model"]
    desk.send(kits, encoded(photo([0, 1], 50)[0]), serial="K1")
    late = lab.predict(kits, encoded(photo([0, 1], 52)[0]), lot="L1", deadline_ms=0).json()
    assert (desk.assess()["verdict"], desk.approve().status_code) == ("review", 409)
    desk.review(late, verdict="pass", note="Counted at the bench")
    assert desk.assess()["verdict"] == "pass"
    desk.send(kits, encoded(photo([0, 0], 51)[0]), serial="K2")
    scan = line.check(BLOTS, lot="L1", um_per_px=10)
    lab.put(f"/inspections/{scan['id']}/defects/1", decision="dismissed")
    certificate = desk.issue()
    checks = [(each["subject"], each["found"], each["verdict"]) for each in certificate["assessment"]["checks"]]
    assert checks == [("Scans", "1 result", "fail"), ("Kits", "1 result", "fail"), ("Kits", "2 results", "pass")]
    text, images = desk.read(certificate)
    assert images == 4
    assert not missing(text, "1 part 1 missing", "Defect 2 close up", "1 defect dismissed", "Counted at the bench")
    assert not missing(text, "Recipe Kit, version 1", "Master job 7.tif")


def test_every_character_is_drawn_or_spelt_out(tmp_path):
    nothing = {"rows": [], "remarks": []}
    names = ["Сталь", "χάλυβας", "球墨铸铁", "a\u202eb\x07", "\U00013000\U0010fffd", "x" * 300]
    given = {"id": "1", "title": "T", "verdict": "pass", "facts": [("Name", each) for each in names], "checks": []}
    given |= {"notes": [], "pools": [], "models": [], "reviews": nothing, "pictures": nothing, "results": nothing}
    (page,) = pypdfium2.PdfDocument(typesetting.typeset(given, tmp_path, timezone.now()))
    text = squeezed(page.get_textpage().get_text_bounded())
    assert not missing(text, "Сталь", "χάλυβας", "a[U+202E]b[U+0007]", "[U+10FFFD]", "x" * 300)
    # Which of the two it is depends on the machine's fonts.
    for each in "球墨铸铁\U00013000":
        assert each in text or f"[U+{ord(each):04X}]" in text


def test_a_scale_that_contradicts_the_files_own_needs_review(lab):
    pixels, stream = drawn(scattered(1, 30, 400, 240), 400, 240), io.BytesIO()
    tifffile.imwrite(stream, pixels, imagej=True, resolution=(1, 1), metadata={"unit": "um"})
    dataset = lab.imported({"a.png": encoded(pixels)}, kind="segmentation")
    model, desk = lab.trained(dataset, method="threshold", params={})["result"]["model"], Desk(lab, "L1")
    assert desk.send(model, stream.getvalue())["reasons"] == []
    assert desk.send(model, stream.getvalue(), um_per_px=1.01)["reasons"] == []
    assert "gives 1 µm/px" in desk.send(model, stream.getvalue(), um_per_px=2)["reasons"][0]
