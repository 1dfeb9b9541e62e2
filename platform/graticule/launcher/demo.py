"""Runs the main job once, through the API of a site that is starting."""

import subprocess
import sys
import tempfile
from pathlib import Path

import click
from knox.models import AuthToken

from graticule.accounts import services as accounts
from graticule_client import ApiError, Client, Job


def run_demo(url: str, data: Path | None) -> None:
    user = accounts.find_or_create_admin("demo")
    row, token = AuthToken.objects.create(user)
    try:
        with Client(url, token) as client, tempfile.TemporaryDirectory() as sample:
            if data is None:
                click.echo("Drawing a synthetic sample. Use `make demo DATA=path` for real images.")
                subprocess.run([sys.executable, "-m", "graticule_vision.images.synthetic", sample], check=True)
            client.wait_until_healthy()
            name = data.resolve().stem if data else "Synthetic textures"
            earlier = (each["id"] for each in client.each("/projects") if each["name"] == "Demo")
            project = next(earlier, None) or client.create_project("Demo")
            dataset, job = client.upload(project, name, data or Path(sample), "classification")
            client.wait(job, _show_step)
            model = client.wait(client.train(dataset), _show_step)["result"]["model"]
            report = client.report(model)
        click.echo(f"\n{report['summary']}\n\nReport: {report['url']}")
    except ApiError as error:
        click.echo(f"\nThe demo did not finish. {error}", err=True)
    finally:
        row.delete()
    if not user.has_usable_password():
        click.echo(f"To sign in, first choose a password for the user 'demo': {url}{accounts.password_link(user)}")
    click.echo("The site keeps running. Stop it with Ctrl-C.")


def _show_step(job: Job) -> None:
    if sys.stdout.isatty():
        click.echo(f"\r\x1b[K{job['task']}: {job['progress']:.0%} {job['waiting_for'] or job['step']}", nl=False)
