import math
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import click

from graticule_client.answers import Batch, Model, Result
from graticule_client.client import Alias, Client
from graticule_client.commands.display import Display, result_line
from graticule_client.commands.names import find_master, find_model
from graticule_client.commands.options import SOURCE, Scale, TargetPath, pairs, seconds, site_command, together
from graticule_client.connection import key_of
from graticule_client.errors import ApiError
from graticule_client.files import as_text
from graticule_client.outcomes import Outcome, outcome_of, worst
from graticule_client.watching.ledger import Ledger
from graticule_client.watching.watcher import Timing, Watcher

_NAME_CHARACTERS = 200
"""The most that the site takes. A file that was refused for a longer name must still reach its lot."""
_IDENTITY = click.Choice(["lot", "specimen", "serial"])
_order_options = together(
    click.option("--model", required=True, help="A model's id or, with --project, an alias."),
    click.option("--lot"),
    click.option("--specimen"),
    click.option("--serial"),
    click.option("--um-per-px", type=Scale()),
    click.option("--expected", multiple=True, metavar="PART=COUNT", callback=pairs, help="In place of a kit's recipe."),
    click.option("--master", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="For scans."),
    click.option("--stored-master", metavar="NAME", help="For scans: one of the project's, by name or id."),
)


@click.command()
@click.argument("source", type=SOURCE)
@_order_options
@click.option("--deadline-ms", type=click.IntRange(0), help="For one image: a later answer needs review.")
@click.option("--batch", "as_batch", is_flag=True, help="Run one file as a batch, to take each of its pages.")
@click.option("--naming", metavar="PATTERN", help="For a batch: what its paths say, such as lot/specimen/*.")
@click.option("--export", type=TargetPath(".csv", ".xlsx", ".json"), help="Save a batch as CSV, XLSX or COCO.")
@site_command()
def predict(
    client: Client,
    display: Display,
    source: Path,
    deadline_ms: int | None,
    as_batch: bool,
    naming: str | None,
    export: Path | None,
    **given: Any,
) -> Outcome:
    """Inspect an image, or a folder or zip as a batch.

    Exits with 0 for pass, 3 for fail, 4 for review and 1 for an error.
    """
    is_batch = as_batch or naming or export or source.is_dir() or source.suffix.lower() == ".zip"
    if is_batch and deadline_ms is not None:
        raise click.UsageError("--deadline-ms is for one image, and this is a batch. Leave it out.")
    model, _, order = _order_of(client, display, **given)
    if is_batch:
        name = as_text(source.resolve().name)
        batch = client.start_batch(model, source, name=name, naming=naming, progress=display.moved, **order)
        return _follow(client, display, batch, export)
    result = client.predict(model, source, deadline_ms=deadline_ms, progress=display.moved, watch=display.job, **order)
    display.answer(_judged(result), result_line(result["image_name"], result))
    return outcome_of(result)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@_order_options
@click.option("--name-as", type=_IDENTITY, help="What a file's name is.")
@click.option("--folder-as", type=_IDENTITY, help="What the name of a file's folder is.")
@click.option("--once", is_flag=True, help="Send what is there, and exit as `predict` does.")
@click.option("--retry-refused", is_flag=True, help="Send the files that the site refused once more.")
@click.option("--ledger", type=TargetPath(), help="Where to record what was sent. Keep it on a local disk.")
@seconds("--poll", Timing.poll_seconds, "Between looks at the folder.")
@seconds("--settle", Timing.settle_seconds, "How long a file must stay unchanged.")
@seconds("--stall", Timing.stall_seconds, "How long to wait for a file that does not look finished.")
@site_command(patience_seconds=math.inf)
def watch(
    client: Client,
    display: Display,
    folder: Path,
    name_as: str | None,
    folder_as: str | None,
    once: bool,
    retry_refused: bool,
    ledger: Path | None,
    poll: float,
    settle: float,
    stall: float,
    **given: Any,
) -> Outcome:
    """Inspect each image that is saved into FOLDER.

    A file is sent when it is fully written, and once for each path and content.
    """
    model, first, order = _order_of(client, display, **given)
    met = {first["id"]}
    judge = key_of(str(model), name_as, folder_as, {name: str(value) for name, value in sorted(order.items())})
    outcomes: set[Outcome] = set()

    def submit(name: str, copy: Path, key: str, is_stub: bool) -> Result:
        path, most = PurePosixPath(as_text(f"{folder.name}/{name}")), _NAME_CHARACTERS if is_stub else None
        named: dict[str, Any] = {
            field: text[:most] for field, text in ((folder_as, path.parent.name), (name_as, path.stem)) if field
        }
        return client.predict(model, copy, key=key, progress=display.moved, watch=display.job, **order | named)

    def report(name: str, result: Result | str) -> None:
        outcomes.add(outcome := Outcome.ERROR if isinstance(result, str) else outcome_of(result))
        if not Path(name).is_absolute():
            record.set_outcome(name, outcome, judge)
        if isinstance(result, str):
            display.answer({"file": as_text(name), "outcome": "error", "error": result}, f"error   {name}  {result}")
        else:
            if (answering := result["model"]) not in met:
                met.add(answering)
                # A repeated request gets its first answer, whose model may have been deleted since.
                with suppress(ApiError):
                    _warn_of(client.model(answering), display)
            display.answer({"file": as_text(name), **_judged(result)}, result_line(name, result))

    ledger = ledger or Path(click.get_app_dir("graticule"), f"watch-{key_of(str(folder))[:16]}.sqlite3")
    with closing(Ledger(ledger)) as record:
        if retry_refused:
            record.reopen_refused()
        display.note(f"Watching {folder}. Sent earlier: {record.count('sent'):,}. Ledger: {ledger}")
        if refused := record.count("refused"):
            display.note(f"Refused earlier: {refused:,}. To send those again, add --retry-refused.")
        Watcher(folder, record, Timing(poll, settle, stall), submit, report).run(once)
        present = {name: each for name, each in record.outcomes(judge).items() if (folder / name).is_file()}
    if stale := [name for name, each in present.items() if each is None]:
        display.note(
            f"Files not inspected, since they were sent with another model or other options: {len(stale):,}. "
            "To send them again, give a new --ledger."
        )
    if doubtful := [name for name, each in present.items() if each not in (Outcome.PASS, None)]:
        display.note(f"Files of the folder that did not pass: {len(doubtful):,}, such as {as_text(min(doubtful))}.")
    if not (outcomes or present):
        display.note("The folder holds no images, so nothing has passed.")
    return worst([*outcomes, *(Outcome.ERROR if each is None else each for each in present.values())])


def _order_of(
    client: Client, display: Display, model: str, project: str | None, stored_master: str | None, **order: Any
) -> tuple[str | Alias, Model, dict[str, Any]]:
    if stored_master and order["master"]:
        raise click.UsageError("Give only one of --master and --stored-master.")
    name, found = find_model(client, model, project)
    _warn_of(found, display)
    return name, found, order | {"master_id": stored_master and find_master(client, stored_master, found)}


def _warn_of(model: Model, display: Display) -> None:
    if model["caution"]:
        display.note(f"warning: {model['caution']} Do not act on it unattended.")


def _judged(result: Result) -> dict[str, Any]:
    return {"outcome": outcome_of(result).name.lower(), **result}


def _follow(client: Client, display: Display, batch: Batch, export: Path | None) -> Outcome:
    display.note(f"The batch goes on even if you stop this command: {batch['url']}")
    client.wait(batch["job"], display.job)
    batch = client.batch(batch["id"])
    results = sorted(client.results(batch=batch["id"]), key=lambda each: (each["image_name"], each["page"] or 0))
    if export:
        client.export_batch(batch["id"], export, display.moved)
    # A batch passes only if all of it was examined.
    has_gaps = any(each["severity"] == "error" for each in batch["problems"])
    is_whole = len(results) == batch["counts"]["images"] and not has_gaps
    outcome = worst(map(outcome_of, results)) if is_whole else Outcome.ERROR
    document = {"outcome": outcome.name.lower(), **batch, "results": [_judged(each) for each in results]}
    display.answer(document, *(result_line(each["image_name"], each) for each in results))
    display.problems(batch["problems"])
    display.note(
        "Images: {images:,}. Failed: {failed:,}. To review: {to_review:,}. Errors: {errors:,}.".format_map(
            batch["counts"]
        )
    )
    return outcome
