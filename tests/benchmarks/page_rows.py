"""Runs inside an embedded site that has no workers, and plays them."""

from collections import defaultdict
from datetime import timedelta
from statistics import median

from django.conf import settings
from django.db import connection
from django.test.utils import setup_test_environment
from django.utils import timezone

from graticule.inspections.models import Inspection
from tests.benchmarks.timing import seconds
from tests.support.lab import Lab
from tests.support.page_costs import queries
from tests.support.showcase import Showcase

_TURNS = 5


def costs(steps, images):
    """Each page's queries and seconds, after each number of further steps of growth."""
    setup_test_environment()
    settings.PREDICT_WAIT_SECONDS = 0
    lab, copies = Lab(), []
    lab.user.is_superuser = True
    lab.user.save()
    showcase = Showcase(lab)
    for count in steps:
        for _ in range(count):
            showcase.grow(images)
        # As on a running line, a result has always just changed, so the dashboard counts its hour again at either size.
        newest = Inspection.objects.answered().filter(project=lab.project).latest("created_at")
        Inspection.objects.filter(pk=newest.pk).update(updated_at=timezone.now() + timedelta(days=1))
        copies.append((copy := str(settings.HOME / f"{len(copies)}.sqlite3"), showcase.pages()))
        connection.cursor().execute("VACUUM INTO %s", [copy])
    return {name: _in_turns(lab.client, [(copy, pages[name]) for copy, pages in copies]) for name in copies[0][1]}


def _in_turns(client, visits):
    """The databases take turns, so that a machine's drifting speed weighs on all alike."""
    counts, taken = {}, defaultdict(list)
    for copy, path in visits * _TURNS:
        connection.close()
        connection.settings_dict["NAME"] = copy
        counts[copy] = queries(client, path)
        taken[copy].append(seconds(lambda path=path: client.get(path, follow=True), repeats=3))
    return [(counts[copy], median(taken[copy])) for copy in counts]
