from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models.functions import Now

from graticule.accounts.models import Project
from graticule.files.store import StoreUnavailable
from graticule.jobs import ends, leases, register, services, status, watching
from graticule.jobs.models import FORMAT, Job, JobEvent, Priority, Queue, State, Task, Worker
from graticule_worker.attempts import Attempt
from graticule_worker.lanes import Lane
from graticule_worker.runner import Runner
from tests.support.services import eventually
from tests.support.threads import in_threads

pytestmark = pytest.mark.storage


@pytest.fixture
def submit(lab):
    def submit(**fields):
        job = {"project_id": lab.project.pk, "user_id": lab.user.pk, "task": Task.TRAIN, "queue": Queue.BULK}
        return services.submit(**job | {"title": "Job"} | fields)

    return submit


def worker(name="w", **fields):
    return Worker(name=name, queue=Queue.BULK, **fields)


def claim(limit=1, **fields):
    return leases.claim(worker(**fields), limit)


def expire():
    Job.objects.filter(state=State.RUNNING).update(lease_until=Now() - timedelta(seconds=1))
    leases.requeue_expired()


def current(job):
    return Job.objects.get(pk=job.pk)


def test_jobs_are_claimed_oldest_first_by_workers_that_offer_their_method(submit):
    special, first, second = submit(method="mask-rcnn"), submit(), submit()
    submit(queue=Queue.TRAIN)
    assert [claim(), claim(), claim(), claim(methods={"mask-rcnn": 1})] == [[first], [second], [], [special]]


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
    leases.hand_back(stale, "Stopped.")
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
    assert "a worker on the bulk queue; none seen lately" in status.waiting_for(first)
    register.report_alive(worker(methods={"transfer": 1}))
    assert "Next in line" in status.waiting_for(first)
    assert "Number 2 in the queue" in status.waiting_for(second)
    assert "a worker that offers mask-rcnn" in status.waiting_for(special)
    Worker.objects.update(seen_at=Now() - timedelta(minutes=5))
    assert "none seen since" in status.waiting_for(first)


def test_health_needs_a_worker_on_every_queue(lab):
    for queue in Queue.values:
        assert f"serving the {queue} queue" in lab.get("/health")["detail"]
        register.report_alive(Worker(name=queue, queue=queue))
    assert lab.get("/health") == {"status": "ok"}


def test_a_fault_in_a_query_is_no_outage(submit):
    job = submit()
    with Attempt(*claim()).guarded(), connection.cursor() as cursor:
        cursor.execute("SELECT no_such_column FROM jobs_job")
    assert current(job).state == State.FAILED


def test_a_projects_long_backlog_does_not_starve_another(submit, other_lab):
    crowd = [submit() for _ in range(50)]
    for _ in range(10):
        leases.publish(*claim(), dict)
    few = [submit(project_id=other_lab.project.pk) for _ in range(2)]
    assert claim(limit=5) == [crowd[10], crowd[11], few[0], crowd[12], few[1]]


def test_projects_that_send_one_job_at_a_time_do_not_starve_a_backlog(submit, lab):
    for _ in range(20):
        submit()
    for name in "BC":
        submit(project_id=Project.objects.create(name=name).pk)
    served = []
    for _ in range(24):
        leases.publish(job := claim()[0], dict)
        served.append(job.project_id)
        if job.project_id != lab.project.pk:
            submit(project_id=job.project_id)
    assert all(served.count(project) >= 5 for project in Project.objects.values_list("pk", flat=True))


def test_priority_comes_before_turns_and_what_a_person_waits_for_is_urgent(submit, lab):
    lowered, plain, raised, click = submit(), submit(), submit(), submit(task=Task.OUTLINE)
    services.set_priority(lowered, Priority.LOW, lab.user)
    services.set_priority(raised, Priority.HIGH, lab.user)
    assert claim(limit=4) == [raised, click, plain, lowered]


def test_a_quota_of_running_jobs_holds_among_concurrent_workers(submit, lab, other_lab):
    Project.objects.filter(pk=lab.project.pk).update(most_running_jobs=2)
    jobs = [submit() for _ in range(10)]
    assert sum(map(len, in_threads(lambda _: claim(), range(20)))) == 2
    register.report_alive(worker())
    assert "quota of running jobs" in status.waiting_for(current(jobs[-1]))
    free = submit(project_id=other_lab.project.pk)
    assert [claim(), claim()] == [[free], []]
    services.cancel(Job.objects.filter(state=State.RUNNING, project=lab.project).first())
    assert [len(claim()), len(claim())] == [1, 0]


def test_a_worker_leaves_what_needs_a_gpu_or_a_newer_release(submit):
    gpu, newer, future = submit(needs_gpu=True), submit(method="transfer", method_version=2), submit()
    Job.objects.filter(pk=future.pk).update(format=FORMAT + 1)
    register.report_alive(worker(methods={"transfer": 1}))
    assert claim(methods={"transfer": 1}) == []
    assert "a GPU worker" in status.waiting_for(gpu)
    assert all("newer release" in status.waiting_for(current(job)) for job in (newer, future))
    assert claim(device="cuda", limit=3) == [gpu]
    assert claim(methods={"transfer": 3}, format=FORMAT + 1, limit=3) == [newer, future]


def test_a_dead_workers_job_is_requeued_at_once_and_a_checkpoint_forgives_it(submit):
    job = submit()
    for _ in range(2 * leases.MOST_CRASHES):
        leases.save_checkpoint(*claim(), b"further")
        leases.worker_died("w", "it was killed")
    assert current(job).state == State.QUEUED
    assert "process was killed" in job.events.last().text


def test_a_last_try_waits_until_it_has_the_worker_to_itself(submit):
    def run(attempts):
        (attempt,) = attempts
        if attempt.job == neighbour:
            Job.objects.filter(pk=submit().pk).update(crashes=leases.MOST_CRASHES - 1)
            other_slot = pool.submit(in_threads, lambda _: runner.drain(), [0])
            eventually(JobEvent.objects.exists)
            assert not other_slot.done()
        company.append(Job.objects.filter(state=State.RUNNING).count())
        leases.publish(attempt.job, dict)

    neighbour, company, runner = submit(), [], Runner(Lane(Queue.BULK, run, slots=2))
    with ThreadPoolExecutor(1) as pool:
        runner.drain()
    assert company == [1, 1]


def test_a_waiting_request_is_told_of_its_jobs_end_and_needs_no_broker_to_see_it(submit, monkeypatch):
    def is_seen():
        job = submit()
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(watching.wait_for, job.pk, 2)
            assert not wait([waiting], 0.3).done
            services.cancel(job)
            return waiting.result()

    with monkeypatch.context() as patch:
        patch.setattr(watching, "_LOOK_SECONDS", 60)
        eventually(is_seen, 30)
    monkeypatch.setattr(ends, "announce", lambda: None)
    eventually(is_seen, 30)
