"""Finds each image's class in an upload: from its table, or else from its folder."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graticule_domain import limits
from graticule_domain.names import counted, name_key, usual_spellings
from graticule_domain.uploads import Problem
from graticule_vision.formats.facts import Facts, describe
from graticule_vision.formats.tables import SUBSET_NAMES

_PLAIN_FOLDERS = {"images", "image", "imgs", "img", "unlabelled", "unlabeled", *SUBSET_NAMES}


def read_layout(images: Sequence[str], tables: Mapping[str, Path]) -> tuple[dict[str, Facts], list[Problem]]:
    described = describe(images, tables)
    problems = described.problems
    if described.labelled_by_table:
        labels = {path: facts.label for path, facts in described.facts.items()}
    else:
        labels = _folder_labels(images, problems)
    spelling = usual_spellings(labels.values())
    if unlabelled := [path for path, label in labels.items() if not label]:
        message = (
            f"{counted(len(unlabelled), 'image')} without a class, such as this one, will stay out of training. "
            "Put each in a folder named after its class, or give it a label in labels.csv."
        )
        problems.append(Problem(file=unlabelled[0], severity="warning", message=message))
    return {
        path: replace(facts, label=spelling[name_key(labels[path])]) for path, facts in described.facts.items()
    }, problems


def _folder_labels(images: Sequence[str], problems: list[Problem]) -> dict[str, str]:
    folders = {
        path: [part for part in path.split("/")[:-1] if part.casefold() not in _PLAIN_FOLDERS] for path in images
    }
    wrapper = len(os.path.commonprefix(list(folders.values())))  # noqa: RUF071 - whole parts are compared, not letters
    if all(len(parts) == wrapper for parts in folders.values()):
        # One folder of images is one class, unless its name says that it only holds images.
        return {
            path: parts[-1] if parts and parts[-1] == path.split("/")[-2] else "" for path, parts in folders.items()
        }
    if nested := next((path for path, parts in folders.items() if len(parts) > wrapper + 1), None):
        message = (
            f"Its folders are nested, and the outer one ('{folders[nested][wrapper]}') was taken as its class, as for "
            "all such images. If that is wrong, upload a labels.csv with the images."
        )
        problems.append(Problem(file=nested, severity="warning", message=message))
    return {path: "".join(parts[wrapper : wrapper + 1])[: limits.NAME_CHARACTERS] for path, parts in folders.items()}
