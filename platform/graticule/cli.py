"""The `graticule` command. Django is imported inside each command, so that `--help` starts at once."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from graticule.launcher.setup import set_up_django
from graticule_domain.errors import Refusal

_ALL_QUEUES = "ingest,train,bulk,infer"


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(refusal.message) from refusal


def _listening(command: Callable[..., None]) -> Callable[..., None]:
    host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
    return host(click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))(command))


@click.group(cls=_Commands)
@click.version_option(package_name="graticule")
def main() -> None:
    """Image inspection for materials and quality labs."""


@main.command()
@_listening
def serve(host: str, port: int) -> None:
    """Migrate, then run the site, its workers and the sweeper."""
    _run((host, port), _ALL_QUEUES, upgrade=True)


@main.command()
@_listening
def web(host: str, port: int) -> None:
    """Run the site alone, for a cluster."""
    _run((host, port), "")


@main.command()
@click.option("--queues", default=_ALL_QUEUES, show_default=True, help="Each gets a process of its own.")
def worker(queues: str) -> None:
    """Run workers alone, for a cluster."""
    _run(None, queues)


@main.command()
@click.argument("data", required=False, type=click.Path(exists=True, path_type=Path))
@_listening
def demo(data: Path | None, host: str, port: int) -> None:
    """Serve, and train on a folder or zip, or else on a synthetic sample."""
    set_up_django()
    from graticule.launcher.demo import run_demo

    _run((host, port), _ALL_QUEUES, upgrade=True, tour=lambda url: run_demo(url, data))


@main.command()
@click.argument("user")
@click.option("--create-admin", is_flag=True, help="If there is no such user, create them as a site admin.")
def token(user: str, create_admin: bool) -> None:
    """Print a new API token for USER."""
    set_up_django()
    from graticule.accounts import services
    from graticule.launcher.database import prepare

    prepare(upgrade=False)
    click.echo(services.create_token((services.find_or_create_admin if create_admin else services.find_user)(user)))


@main.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands."""
    set_up_django()
    from django.core.management import execute_from_command_line

    execute_from_command_line([sys.argv[0], *arguments])


def _run(
    address: tuple[str, int] | None, queues: str, *, upgrade: bool = False, tour: Callable[[str], None] | None = None
) -> None:
    set_up_django()
    from django.db import connection

    from graticule.accounts.services import setup_link
    from graticule.launcher import database, parts, supervisor

    chosen = parts.worker_parts(queues.replace(",", " ").split())
    if address:
        chosen.insert(0, parts.web_part(*address))
    database.prepare(upgrade=upgrade)
    if address:
        url = parts.site_url(*address)
        click.echo(f"Graticule is starting at {url}")
        if tour:
            threading.Thread(target=tour, args=(url,), daemon=True).start()
        elif link := setup_link():
            click.echo(f"Create the first admin with this one-time link: {url}{link}")
        connection.close()
    supervisor.supervise(chosen)
