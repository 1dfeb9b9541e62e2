"""Tells the user what an upload's new images still lack."""

from collections.abc import Sequence

from graticule_domain.kinds import Kind
from graticule_domain.names import counted
from graticule_vision.layouts.contents import ImageFile, Problems


def report(kind: Kind, images: Sequence[ImageFile], has_recipe: bool, problems: Problems) -> None:
    fields = [image for image in images if image.role == "field"]
    unlabelled = [image for image in fields if not image.facts.label and image.objects is None]
    # An upload with no objects labelled at all is an ordinary start; a few gaps are more likely a slip.
    if unlabelled and (not kind.has_objects or len(unlabelled) < len(fields)):
        problems.warn(
            unlabelled[0].path,
            f"{counted(sum(image.pages for image in unlabelled), 'image')} without labels, such as this one, will "
            "stay out of training. Label them on the site, or add label files or a labels.csv with file and label.",
        )
    first_copies: dict[str, ImageFile] = {}
    for image in (each for each in fields if each.facts.label):
        if (first := first_copies.setdefault(image.sha256, image)).facts.label != image.facts.label:
            problems.warn(
                image.path, f"It is the same file as {first.path}, whose class is {first.facts.label}. Correct one."
            )
    if kind == Kind.CYLINDER:
        for scan in fields:
            if not scan.master and not scan.facts.label:
                problems.warn(
                    scan.path, "This scan has no master. Add one of the same name in a folder called masters."
                )
    if (
        kind == Kind.KIT
        and not has_recipe
        and not any(each.file.lower().endswith("recipe.json") for each in problems.found)
    ):
        problems.warn("recipe.json", "The upload has no recipe. Add a recipe.json with the parts and their references.")
