from pathlib import Path
from typing import Any, get_args

import click

from graticule_client.answers import Kind
from graticule_client.client import Client
from graticule_client.commands.display import Display, job_line
from graticule_client.commands.names import find_dataset, find_model, find_project
from graticule_client.commands.options import SOURCE, TargetPath, pairs, site_command
from graticule_client.files import as_text

_no_wait = click.option("--no-wait", is_flag=True, help="Print the job, and leave it running.")


@click.command()
@click.argument("source", type=SOURCE)
@click.option("--name", help="The dataset's; by default the source's.")
@click.option("--kind", type=click.Choice(["auto", *get_args(Kind)]), default="auto", show_default=True)
@click.option("--add-to", metavar="DATASET", help="Add to this dataset, by name or id.")
@click.option("--create-project", is_flag=True, help="If there is none of that name.")
@_no_wait
@site_command()
def upload(
    client: Client,
    display: Display,
    source: Path,
    name: str | None,
    kind: str,
    add_to: str | None,
    create_project: bool,
    no_wait: bool,
    project: str | None,
) -> None:
    """Make a dataset of a folder or a zip.

    After an interruption, the same command sends only what is missing.
    """
    if add_to and not name and kind == "auto":
        job = client.add_files(dataset := find_dataset(client, add_to, project), source, display.moved)
    elif project and not add_to:
        name = name or as_text(source.resolve().name if source.is_dir() else source.stem)
        dataset, job = client.upload(find_project(client, project, create_project), name, source, kind, display.moved)
    else:
        raise click.UsageError("Give --project for a new dataset, or --add-to without --name and --kind.")
    if no_wait:
        display.answer(job, job_line(job))
        return
    client.wait(job, display.job)
    made = client.dataset(dataset)
    display.problems(made["problems"])
    display.note(f"{made['name']} ({made['kind']}). Images: {made['image_count']:,}.")
    display.answer(made, dataset)


@click.command()
@click.argument("dataset")
@click.option("--method", help="By default the best for the dataset's kind.")
@click.option("--param", "params", multiple=True, metavar="NAME=VALUE", callback=pairs, help="May be repeated.")
@click.option("--split-by", "by", type=click.Choice(["group", "random"]))
@click.option("--test", type=float, help="The share of images to hold out.")
@click.option("--seed", type=int, help="Of the split.")
@_no_wait
@site_command()
def train(
    client: Client,
    display: Display,
    dataset: str,
    method: str | None,
    params: dict[str, Any] | None,
    no_wait: bool,
    project: str | None,
    **split: Any,
) -> None:
    """Train a model on a dataset, by name or id."""
    split = {name: value for name, value in split.items() if value is not None}
    job = client.train(find_dataset(client, dataset, project), method=method, params=params or {}, split=split)
    if no_wait:
        display.answer(job, job_line(job))
        return
    display.note(f"Job {job['id']} goes on even if you stop this command.")
    model = client.model(client.wait(job, display.job)["result"]["model"])
    display.note(f"{model['summary']} {model['url']}")
    display.answer({**model, "metrics": client.report(model["id"])["metrics"]}, model["id"])


@click.command()
@click.argument("model")
@click.option("--output", "-o", type=TargetPath(), help="By default the model's id, as a zip in this folder.")
@click.option("--onnx", is_flag=True, help="Export it to ONNX.")
@site_command()
def download(
    client: Client, display: Display, model: str, output: Path | None, onnx: bool, project: str | None
) -> None:
    """Save a model, by id or alias, as a zip."""
    model = find_model(client, model, project)[1]["id"]
    output = output or Path(Path(f"{model}{'-onnx' if onnx else ''}.zip").name)
    if onnx:
        client.download_onnx(model, output, display.moved, display.job)
    else:
        client.download(model, output, display.moved)
    display.answer({"model": model, "file": str(output)}, str(output))
