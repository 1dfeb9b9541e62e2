"""A pytest plug-in that sets the environment before Django reads it, so that no test can touch a real site."""

import os
import tempfile
from contextlib import ExitStack

import pytest

from tests.support.services import Missing, running_services


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="Run Django's tests on Postgres, Redis and S3.")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    for name in [name for name in os.environ if name.startswith("GRATICULE_") and name != "GRATICULE_WEIGHTS"]:
        del os.environ[name]
    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    os.environ["GRATICULE_HOME"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="graticule-tests-"))
    os.environ["DJANGO_SETTINGS_MODULE"] = "graticule.settings"
    if early_config.known_args_namespace.cluster:
        try:
            os.environ.update(stack.enter_context(running_services(flushes=False)).new_site())
        except Missing as missing:
            if os.environ.get("CI"):
                raise
            print(f"Running on the embedded parts instead: {missing}")


def pytest_configure():
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
    settings.load_profile("seeded")
