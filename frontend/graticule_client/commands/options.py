"""What the commands have in common."""

import functools
import json
import logging
import re
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from graticule_client.client import Client
from graticule_client.commands.display import Display, printable
from graticule_client.connection import PATIENCE_SECONDS
from graticule_client.errors import ApiError
from graticule_client.outcomes import Outcome

Command = Callable[..., Any]

SOURCE = click.Path(exists=True, path_type=Path)


class Scale(click.FloatRange):
    """Takes a decimal comma, as the site does."""

    def __init__(self) -> None:
        super().__init__(0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text := str(value).strip()):
            self.fail("Its comma could mark decimals or thousands. Use a decimal point.", param, ctx)
        return super().convert(text.replace(",", "."), param, ctx)  # type: ignore[arg-type]


class TargetPath(click.Path):
    """Checked at the start, so that no work is done for a file that cannot be saved."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self._suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not Path(value).parent.is_dir():
            self.fail(f"There is no folder {Path(value).parent}. Create it first.", param, ctx)
        if self._suffixes and Path(value).suffix.lower() not in self._suffixes:
            self.fail(f"Its name must end in one of {', '.join(self._suffixes)}.", param, ctx)
        return super().convert(value, param, ctx)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def seconds(name: str, default: float, help: str) -> Callable[[Command], Command]:
    kind = click.FloatRange(0)
    return click.option(name, type=kind, metavar="SECONDS", default=default, show_default=True, help=help)


def pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any] | None:
    """Reads options like `epochs=20`. A value is JSON, or else text."""
    if any("=" not in each for each in given):
        raise click.BadParameter(f"Write it like {option.metavar}.")
    return {name: _value(text) for name, _, text in (each.rpartition("=") for each in given)} or None


def site_command(patience_seconds: float = PATIENCE_SECONDS) -> Callable[[Command], Command]:
    """The command is given a client and a display, and may return its outcome."""
    shared = together(
        click.option("--project", envvar="GRATICULE_PROJECT", show_envvar=True, help="A project's name or id."),
        click.option(
            "--url", envvar="GRATICULE_URL", show_envvar=True, default="http://127.0.0.1:8000", show_default=True
        ),
        click.option("--token", envvar="GRATICULE_TOKEN", show_envvar=True, help="From your account page."),
        seconds("--patience", patience_seconds, "How long to keep trying while the site is away or busy."),
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(url: str, token: str | None, patience: float, as_json: bool, **given: Any) -> None:
            if not token:
                raise click.UsageError("Set GRATICULE_TOKEN, or give --token. Make a token on your account page.")
            log, display = logging.getLogger("graticule_client"), Display(as_json)
            log.addHandler(display)
            try:
                with Client(url, token, patience) as client:
                    outcome = command(client, display, **given)
            except (ApiError, OSError, sqlite3.Error) as error:
                display.answer({"outcome": "error", "error": str(error)})
                raise click.ClickException(printable(str(error))) from error
            finally:
                display.end_bar()
                log.removeHandler(display)
            click.get_current_context().exit(int(outcome or Outcome.PASS))

        return shared(run)

    return decorate


def _value(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
