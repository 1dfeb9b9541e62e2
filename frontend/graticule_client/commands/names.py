"""People type names; the site takes ids."""

from collections.abc import Iterable, Mapping
from typing import Any

from graticule_client.answers import Model
from graticule_client.client import Alias, Client
from graticule_client.errors import ApiError


def find_project(client: Client, wanted: str, create: bool = False) -> str:
    if found := _one_of(client.projects(), wanted, "project"):
        return found
    if create:
        return client.create_project(wanted)
    raise ApiError(f"You are in no project '{wanted}'. Check the name, or create it with `upload --create-project`.")


def find_dataset(client: Client, wanted: str, project: str | None) -> str:
    datasets = client.each("/datasets", project=project and find_project(client, project))
    if found := _one_of(datasets, wanted, "dataset"):
        return found
    raise ApiError(f"There is no dataset '{wanted}'{f' in {project}' if project else ''}. Check its name or id.")


def find_master(client: Client, wanted: str, model: Model) -> str:
    if found := _one_of(client.each(f"/projects/{model['project']}/masters"), wanted, "master"):
        return found
    raise ApiError(f"The model's project has no master '{wanted}'. Check its name or id.")


def find_model(client: Client, wanted: str, project: str | None) -> tuple[str | Alias, Model]:
    """What to call it by, and the model that answers to that now."""
    if project:
        project = find_project(client, project)
        if any(each["name"] == wanted.lower() for each in client.each(f"/projects/{project}/aliases")):
            return (alias := Alias(project, wanted.lower())), client.model(alias)
    try:
        return (model := client.model(wanted))["id"], model
    except ApiError as error:
        if error.status != 404:
            raise
        fix = "Promote a model to that alias, or give a model's id" if project else "For an alias, add --project"
        raise ApiError(f"There is no model '{wanted}'. {fix}.") from error


def _one_of(rows: Iterable[Mapping[str, Any]], wanted: str, what: str) -> str | None:
    ids = [row["id"] for row in rows if wanted.casefold() in (row["id"], row["name"].casefold())]
    if wanted in ids:
        return wanted
    if len(ids) > 1:
        raise ApiError(f"{len(ids)} {what}s are named '{wanted}'. Give one's id: {', '.join(ids)}.")
    return next(iter(ids), None)
