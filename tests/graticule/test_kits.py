"""Recipes and verdicts through the API."""

import json

import pytest

from graticule.registry.models import TrainedModel
from tests.support.kits import kit_files, photo
from tests.support.pictures import encoded


class Line:
    def __init__(self, lab):
        self.lab, self.dataset = lab, lab.imported(kit_files([0, 1], [[0, 1], [0, 0]]), kind="kit")
        self.path = f"/datasets/{self.dataset['id']}/recipe"
        self.model = self.train()

    def train(self):
        return self.lab.trained(self.dataset, method="pimg", params={})["result"]["model"]

    def send(self, parts, seed=50, **fields):
        return self.lab.predict(self.model, encoded(photo(parts, seed)[0]), **fields)

    def check(self, *arguments, **fields):
        return self.lab.finished(self.send(*arguments, **fields), "infer")["result"]


@pytest.fixture
def line(lab):
    return Line(lab)


def test_the_verdict_follows_the_recipe_or_what_is_expected(line):
    whole = line.check([0, 1])
    assert (whole["verdict"], whole["final_verdict"], whole["needs_review"]) == ("pass", "pass", False)
    assert (whole["counts"], whole["missing"], whole["excess"]) == ({"part 0": 1, "part 1": 1}, {}, {})
    assert (set(whole["objects"][0]), whole["recipe"]) == ({"label", "score", "box"}, {"name": "Kit", "version": 1})
    wrong = line.check([0, 0])
    assert (wrong["verdict"], wrong["missing"], wrong["excess"]) == ("fail", {"part 1": 1}, {"part 0": 1})
    assert b"Reference of part 1" in line.lab.client.get(wrong["url"]).content
    assert line.check([0, 0], expected='{"PART 0": 2}')["verdict"] == "pass"
    assert line.check([0, 1], expected='{"part 0": 1}')["excess"] == {"part 1": 1}


def test_a_model_that_tested_badly_says_so_to_programs_and_on_its_results(line):
    assert line.lab.get(f"/models/{line.model}")["caution"] is None
    model = TrainedModel.objects.get(pk=line.model)
    model.report["metrics"]["false_pass_rate"] = 0.25
    model.save()
    assert "passed 25.0% of the kits" in (caution := line.lab.get(f"/models/{line.model}")["caution"])
    assert caution in line.lab.client.get(line.check([0, 1])["url"]).text


def test_a_bad_expected_is_refused(line):
    causes = {
        "{}": "is empty",
        "": "blank",
        '{"bolt": 1}': "no part 'bolt'",
        "[1]": "object",
        "2 bolts": "Invalid JSON",
    }
    causes |= {'{"part 0": -1}': "greater than", '{"part 0": 1.5}': "integer", '{"part 0": 1, "Part 0": 2}': "twice"}
    for text, cause in causes.items():
        response = line.send([0], expected=text)
        assert (response.status_code, cause in response.json()["detail"]) == (400, True), text


def test_a_frozen_camera_or_a_late_answer_never_passes(line):
    assert [line.check([0, 1], serial=serial)["verdict"] for serial in ("A1", "A1", "A2")] == ["pass", "pass", "review"]
    assert line.check([0, 1], 51, serial="A3")["verdict"] == "pass"
    line.send([0, 1], 52, serial="B1", deadline_ms=0)
    assert "frozen" in line.check([0, 1], 52, serial="B2")["reasons"][0]
    late = line.send([], expected='{"part 0": 0}', deadline_ms=0).json()
    assert (late["verdict"], late["objects"]) == ("review", [])
    assert line.send([0, 1], deadline_ms=0).json()["missing"] == {}
    assert line.lab.client.get(late["url"]).status_code == 200


def test_a_recipe_is_versioned_and_a_model_keeps_its_own(line):
    lab = line.lab
    recipe = lab.get(line.path)["recipe"]
    recipe["parts"][0]["quantity"] = 2
    assert lab.put(line.path, version=1, recipe=recipe).json()["version"] == 2
    assert lab.put(line.path, version=2, recipe=recipe).json()["version"] == 2
    assert lab.put(line.path, version=1, recipe=recipe).status_code == 409
    assert line.check([0, 1])["verdict"] == "pass"
    assert b"has changed since" in lab.client.get(f"/models/{line.model}/station").content
    line.model = line.train()
    result = line.check([0, 1])
    assert (result["missing"], result["recipe"]["version"]) == ({"part 0": 1}, 2)


def test_a_reference_must_be_a_box_in_one_of_the_datasets_own_images(line, other_lab):
    lab, recipe = line.lab, line.lab.get(line.path)["recipe"]
    foreign = other_lab.imported({"a.png": encoded(photo([], 0)[0])})["images"]["a.png"]["id"]
    own = next(iter(line.dataset["images"].values()))
    for reference, cause in (
        ({"image": foreign}, "no image of this"),
        ({"image": "a.png"}, "must be the id"),
        ({"image": own["id"], "box": [0, 0, 900, 50]}, "outside"),
    ):
        recipe["parts"][0]["references"] = [reference]
        assert cause in lab.put(line.path, version=1, recipe=recipe).json()["detail"]


def test_emptying_the_bin_spares_a_photo_that_a_recipe_uses(lab):
    dataset = lab.imported({"a.png": encoded(photo([0], 0)[0])}, kind="kit")
    image = dataset["images"]["a.png"]
    assert "no recipe" in lab.post("/trainings", dataset=dataset["id"]).json()["detail"]
    parts = [{"name": "bar", "quantity": 1, "references": [{"image": image["id"]}]}]
    assert lab.put(f"/datasets/{dataset['id']}/recipe", version=0, recipe={"parts": parts}).status_code == 200
    lab.change(dataset, [image], binned=True)
    lab.client.delete(f"/api/v1/projects/{lab.project.pk}/bin")
    assert lab.client.get(f"/api/v1/images/{image['id']}/original").status_code == 200


def test_a_faulty_recipe_stops_training_until_it_is_mended(line):
    lab, files = line.lab, kit_files([0, 1])
    faulty = json.loads(files["recipe.json"])
    faulty["parts"][0]["quantity"] = -1
    lab.imported({"recipe.json": json.dumps(faulty).encode()}, to=line.dataset)
    assert "quantity" in lab.post("/trainings", dataset=line.dataset["id"]).json()["detail"]
    lab.imported({"recipe.json": files["recipe.json"]}, to=line.dataset)
    assert lab.post("/trainings", dataset=line.dataset["id"]).status_code == 202


def test_the_report_lists_every_method_and_a_recipe_alone_is_untested(line):
    lab = line.lab
    report = lab.get(f"/models/{line.model}/report")
    assert (report["metrics"]["map50"], report["metrics"]["exact_count_rate"], len(report["split"]["test"])) == (
        1,
        1,
        2,
    )
    assert {name: bool(metrics) for name, metrics in report["methods"].items()} == {
        "os2d-plus": False,
        "os2d": False,
        "pimg": True,
    }
    assert b"Train os2d to compare" in lab.client.get(report["url"]).content
    line.dataset = lab.imported(kit_files([0]), kind="kit")
    alone = lab.get(f"/models/{line.train()}/report")
    assert (alone["summary"][:8], alone["metrics"]["map50"]) == ("Untested", None)
