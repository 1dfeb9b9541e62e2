from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models.functions import Now

from graticule.accounts.models import Project
from graticule.files.store import StoreUnavailable
from graticule.jobs import leases, register, services, status
from graticule.jobs.models import Job, Queue, State, Task, Worker
from graticule_worker.attempts import Attempt


@pytest.fixture
def submit(lab):
    def submit(**fields):
        job = {"project_id": lab.project.pk, "user_id": lab.user.pk, "task": Task.TRAIN, "queue": Queue.BULK}
        return services.submit(**job | {"title": "Job"} | fields)

    return submit


def claim(methods=(), limit=1):
    return leases.claim(worker="w", queue=Queue.BULK, methods=methods, limit=limit)


def expire():
    Job.objects.filter(state=State.RUNNING).update(lease_until=Now() - timedelta(seconds=1))
    leases.requeue_expired()


def current(job):
    return Job.objects.get(pk=job.pk)


def in_threads(work, items):
    def run(item):
        try:
            return work(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(run, items))


def test_jobs_are_claimed_oldest_first_by_workers_that_offer_their_method(submit):
    special, first, second = submit(method="mask-rcnn"), submit(), submit()
    submit(queue=Queue.TRAIN)
    assert [claim(), claim(), claim(), claim(["mask-rcnn"])] == [[first], [second], [], [special]]


def test_concurrent_workers_never_claim_the_same_job(submit):
    jobs = {submit().pk for _ in range(30)}
    claimed = [job.pk for batch in in_threads(lambda _: claim(limit=2), range(40)) for job in batch]
    assert sorted(claimed) == sorted(jobs)


def test_a_live_lease_is_left_alone(submit):
    job = submit()
    claim()
    leases.requeue_expired()
    assert current(job).state == State.RUNNING


def test_a_worker_that_lost_its_lease_can_write_nothing(submit):
    submit()
    (stale,) = claim()
    expire()
    (fresh,) = claim()
    with pytest.raises(leases.LeaseLost):
        leases.heartbeat(stale, progress=0.5)
    with pytest.raises(leases.LeaseLost):
        leases.publish(stale, lambda: {"by": "stale"})
    leases.fail(stale, "Too late.")
    leases.hand_back(stale)
    leases.publish(fresh, lambda: {"by": "fresh"})
    assert (current(fresh).result, current(fresh).attempt, current(fresh).error) == ({"by": "fresh"}, 2, "")


def test_a_failure_while_publishing_leaves_no_rows(submit):
    submit()
    (job,) = claim()

    def write():
        Project.objects.create(name="Half made")
        raise RuntimeError

    with pytest.raises(RuntimeError):
        leases.publish(job, write)
    assert not Project.objects.filter(name="Half made").exists()


def test_a_job_that_keeps_killing_its_worker_runs_alone_and_then_fails(submit):
    job = submit()
    claim()
    expire()
    submit()
    for _ in range(leases.MOST_CRASHES - 1):
        assert claim(limit=8) == [job]
        expire()
    assert current(job).state == State.FAILED
    assert "stopped answering" in current(job).error


def test_an_outage_does_not_count_against_a_job(submit):
    job = submit()
    for _ in range(leases.MOST_CRASHES + 1):
        Job.objects.update(not_before=None)
        Attempt(*claim()).settle(StoreUnavailable())
        assert claim() == []
    assert (current(job).state, current(job).crashes) == (State.QUEUED, 0)


def test_a_fault_shows_a_sentence_to_users_and_a_traceback_to_admins(lab, submit):
    job = submit()
    with Attempt(*claim()).guarded():
        raise ZeroDivisionError("inner detail")
    assert "A site admin can see" in lab.get(f"/jobs/{job.pk}")["error"]
    assert "inner detail" not in str(lab.get(f"/jobs/{job.pk}")) + lab.client.get(job.get_absolute_url()).text
    lab.user.is_superuser = True
    lab.user.save()
    assert "ZeroDivisionError: inner detail" in lab.client.get(job.get_absolute_url()).text


def test_cancelling_wins_over_a_later_result_but_not_an_earlier_one(submit):
    submit(), submit()
    cancelled, finished = claim(limit=2)
    leases.publish(finished, dict)
    assert (services.cancel(cancelled), services.cancel(finished)) == (True, False)
    with pytest.raises(leases.LeaseLost):
        leases.publish(cancelled, dict)


def test_a_waiting_parent_holds_no_worker_and_its_last_child_requeues_it(submit):
    submit()
    (parent,) = claim()
    leases.await_children(parent, lambda: [submit(parent=parent) for _ in range(8)])
    assert status.waiting_for(current(parent)) == "Waiting for 8 parts to finish."
    children = claim(limit=20)
    assert len(children) == 8
    leases.fail(children.pop(), "One part failed.")
    assert claim() == []
    in_threads(lambda child: leases.publish(child, dict), children)
    assert claim() == [parent]


def test_cancelling_cascades(submit):
    submit()
    (parent,) = claim()
    leases.await_children(parent, lambda: [submit(parent=parent), submit(parent=parent)])
    claim()
    services.cancel(parent)
    assert set(Job.objects.values_list("state", flat=True)) == {State.CANCELLED}


def test_a_queued_job_says_what_it_waits_for(submit):
    first, second, special = submit(), submit(), submit(method="mask-rcnn")
    assert "No worker is serving the bulk queue" in status.waiting_for(first)
    register.report_alive(Worker(name="w", queue=Queue.BULK, methods=["transfer"]))
    assert "Next in line" in status.waiting_for(first)
    assert "behind 1 earlier job" in status.waiting_for(second)
    assert "No worker offers mask-rcnn" in status.waiting_for(special)
    Worker.objects.update(seen_at=Now() - timedelta(minutes=5))
    assert "No worker is serving" in status.waiting_for(first)


def test_health_needs_a_worker_on_every_queue(lab):
    for queue in Queue.values:
        assert f"serving the {queue} queue" in lab.get("/health")["detail"]
        register.report_alive(Worker(name=queue, queue=queue))
    assert lab.get("/health") == {"status": "ok"}
