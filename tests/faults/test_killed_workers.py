import psutil
import pytest

from tests.support.services import eventually
from tests.support.site import Site

SHORT_LEASE = {"GRATICULE_LEASE_SECONDS": "5"}


def start_training(api, folder):
    """Returns the job once it is well under way."""
    dataset, job = api.upload(api.create_project("Faults"), "textures", folder)
    api.wait(job)
    job = api.train(dataset, params={"resolution": 448})
    eventually(lambda: 0.05 < api.call("GET", f"/jobs/{job['id']}")["progress"] < 0.7, 120)
    return job


def assert_exactly_one_model(api, job):
    job = api.wait(job)
    assert job["attempt"] == 2
    assert [model["id"] for model in api.each("/models")] == [job["result"]["model"]]


def all_gone(processes):
    return eventually(
        lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)
    )


def training_process(site, name):
    """Supervisor, worker, fork server, training: it is the only one that runs at low priority."""
    own = psutil.Process().nice()
    return next((each for each in site.descendants(name) if each.nice() > own), None)


@pytest.mark.parametrize("victim", ["worker", "training process"])
def test_sigkill_in_mid_training_leads_to_one_model_on_an_embedded_site(tmp_path, sample_folder, victim):
    with Site(tmp_path, SHORT_LEASE).serve() as site, site.admin() as api:
        job = start_training(api, sample_folder)
        training = training_process(site, "serve")
        (training if victim == "training process" else training.parent().parent()).kill()
        all_gone([training])
        assert_exactly_one_model(api, job)

        everything = site.descendants("serve")
        site.processes["serve"].kill()
        all_gone(everything)


def test_a_killed_workers_training_moves_to_another_host_even_if_redis_is_lost(tmp_path, sample_folder, services):
    with Site(tmp_path, services.new_site() | SHORT_LEASE) as site:
        site.start_cluster("ingest,bulk,infer", "train")
        with site.admin() as api:
            job = start_training(api, sample_folder)
            site.kill("worker2")
            services.stop("redis")
            assert "broker does not answer" in api.http.get("/health").json()["detail"]
            eventually(lambda: "No worker is serving the train" in api.call("GET", f"/jobs/{job['id']}")["waiting_for"])
            _, queued_meanwhile = api.upload(api.create_project("Meanwhile"), "textures", sample_folder)
            services.start_redis()
            site.start("worker3", "worker", "--queues", "train")
            assert_exactly_one_model(api, job)
            assert api.wait(queued_meanwhile)["attempt"] == 1


def test_a_site_that_is_stopped_hands_its_training_back_and_finishes_it_later(tmp_path, sample_folder):
    with Site(tmp_path, {"GRATICULE_LEASE_SECONDS": "3600"}).serve() as site, site.admin() as api:
        job = start_training(api, sample_folder)
        everything = site.descendants("serve")
        site.processes["serve"].terminate()
        assert site.processes["serve"].wait(30) == 0
        all_gone(everything)
        site.serve()
        api.wait_until_healthy()
        eventually(lambda: api.call("GET", f"/jobs/{job['id']}")["attempt"] == 2)
        assert_exactly_one_model(api, job)
