"""What an upload's tables and folder names say about each image."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.names import name_key
from graticule_domain.splits import Subset
from graticule_domain.uploads import Problem
from graticule_vision.formats.file_names import FileIndex
from graticule_vision.formats.tables import SUBSET_NAMES, Row, read_table


@dataclass(frozen=True)
class Facts:
    label: str = ""
    specimen: str = ""
    um_per_px: float | None = None
    subset: Subset | None = None
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Described:
    facts: dict[str, Facts]
    """By image path."""
    problems: list[Problem]
    labelled_by_table: bool


def describe(images: Sequence[str], tables: Mapping[str, Path]) -> Described:
    index, problems, labelled = FileIndex(images), [], False
    wrapper = len(os.path.commonpath(["/" + path.rpartition("/")[0] for path in images] or ["/"])) - 1
    facts = {path: Facts(subset=_folder_subset(path[wrapper:])) for path in images}
    said: dict[str, Row] = {}
    for name, file in tables.items():
        try:
            table = read_table(file, name)
        except Refusal as refusal:
            problems.append(Problem(file=name, severity="error", message=refusal.message))
            # Folder names must not stand in for labels that the table was meant to give.
            labelled = True
            continue
        labelled |= table.has_labels
        for row in table.rows:
            warnings = list(row.warnings)
            try:
                path = index.find(row.file, name.rpartition("/")[0])
                facts[path] = _apply(row, said.setdefault(path, row), facts[path], warnings)
            except Refusal as refusal:
                warnings.append(refusal.message)
            problems += [Problem(file=name, severity="warning", message=f"Row {row.line}: {each}") for each in warnings]
    return Described(facts, problems, labelled)


def _apply(row: Row, first: Row, known: Facts, warnings: list[str]) -> Facts:
    if max(len(row.label), len(row.specimen)) > limits.NAME_CHARACTERS:
        raise Refusal(f"Its label or specimen is over {limits.NAME_CHARACTERS} characters long. Shorten it.")
    if row is first:
        return Facts(row.label, row.specimen, row.um_per_px, row.subset or known.subset, row.metadata)
    if name_key(row.label) != name_key(first.label):
        warnings.append(f"'{row.file}' has another label in row {first.line}, so it was left unlabelled. Keep one row.")
        return replace(known, label="")
    if (row.specimen, row.um_per_px, row.subset) != (first.specimen, first.um_per_px, first.subset):
        warnings.append(f"'{row.file}' is described differently in row {first.line}, which was used. Keep one row.")
    return known


def _folder_subset(path: str) -> Subset | None:
    return next((SUBSET_NAMES[part] for part in path.casefold().split("/")[-2::-1] if part in SUBSET_NAMES), None)
