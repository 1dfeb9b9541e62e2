import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from graticule.accounts import services as accounts
from graticule.files.site_id import pair_database_and_store
from graticule.files.store import store
from graticule.launcher.setup import set_up_django
from graticule_worker.lanes import Lane, open_lane
from graticule_worker.runner import Runner
from graticule_worker.tasks.training import train_job
from tests.support.pictures import field_png, zipped


class Lab:
    """A project's owner at the API, with workers that run in this process when they are asked to."""

    def __init__(self, name="owner"):
        self.user = accounts.create_user(username=name, is_admin=False)
        self.project = accounts.create_project(name="Steel", owner=self.user)
        self.client = Client(headers={"Authorization": f"Bearer {accounts.create_token(self.user)}"})
        self.client.force_login(self.user)

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", query).json()

    def post(self, path, **body):
        return self.client.post(f"/api/v1{path}", body, content_type="application/json")

    def send(self, files, **fields):
        body = {"project": self.project.pk, "name": "Fields", "kind": "classification", "path": list(files)}
        body["file"] = [SimpleUploadedFile("upload", content) for content in files.values()]
        return self.client.post("/api/v1/datasets", body | fields)

    def imported(self, files):
        """The dataset, with its images by name."""
        response = self.send(files)
        assert response.status_code == 202, response.json()
        self.work("ingest")
        path = f"/datasets/{response.json()['id']}"
        images = {image["name"]: image for image in self.get(f"{path}/images")["results"]}
        return self.get(path) | {"images": images, "job": self.get(f"/jobs/{response.json()['job']['id']}")}

    def two_classes(self, count=6):
        files = {
            f"{name}/{seed}.png": field_png(name, seed) for name in ("lamellar", "network") for seed in range(count)
        }
        return self.imported({"fields.zip": zipped(files)})

    def trained(self, dataset, **request):
        """The job, once it has ended."""
        response = self.post("/trainings", dataset=dataset["id"], **{"params": {"resolution": 112}} | request)
        assert response.status_code == 202, response.json()
        self.work("train")
        return self.get(f"/jobs/{response.json()['id']}")

    def predict(self, model, content, **fields):
        return self.client.post(
            f"/api/v1/models/{model}/predict", {"image": SimpleUploadedFile("a.png", content), **fields}
        )

    def work(self, queue):
        runner = Runner(Lane(queue, _train_here) if queue == "train" else open_lane(queue))
        runner.announce()
        runner.drain()
        runner.stop()


def _train_here(attempts):
    with attempts[0].guarded():
        train_job(attempts[0], "cpu")


@pytest.fixture
def lab(transactional_db, settings):
    set_up_django()
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.PREDICT_WAIT_SECONDS = 0
    store().prepare()
    store().delete("site-id")
    pair_database_and_store()
    return Lab()


@pytest.fixture
def other_lab(lab):
    return Lab("neighbour")
