"""What every reader of object labels gives, and every writer takes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import ValidationError

from graticule_domain import limits
from graticule_domain.errors import Refusal, first_error
from graticule_domain.labels import LabelledObject, Piece, bounds

DEFAULT_CLASS = "object"
# What a file of the wrong shape makes a reader raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


@dataclass
class Drawing:
    """One image's objects, as a labelling tool saw that image."""

    image: str = ""
    """As the label file names it; empty for a file that is itself named after its image."""
    size: tuple[int, int] | None = None
    """The width and height that the tool saw, if it says."""
    relative: bool = False
    """Coordinates are shares of the width and height."""
    objects: list[LabelledObject] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    incomplete: bool = False

    def add(self, label: str, *, box: Sequence[float] = (), outline: Sequence[Piece] = (), crowd: bool = False) -> None:
        if len(self.objects) >= limits.OBJECTS_IN_AN_IMAGE:
            raise Refusal(
                f"It has over {limits.OBJECTS_IN_AN_IMAGE:,} objects in one image, the limit. Cut the image up."
            )
        fields = {"label": " ".join(label.split()) or DEFAULT_CLASS, "outline": outline, "crowd": crowd}
        self.objects.append(LabelledObject.model_validate(fields | {"box": bounds(outline) if outline else box}))

    @contextmanager
    def reading(self, place: str) -> Iterator[None]:
        """One bad object does not cost the others, but its image is not trained on until someone has looked."""
        try:
            yield
        except MALFORMED as error:
            self.incomplete = True
            self.warnings.append(
                f"{place} was left out ({cause_of(error)}), so the image is a draft. Fix it in the editor."
            )


@dataclass(frozen=True)
class Drawn:
    """An image on its way out."""

    path: str
    width: int
    height: int
    size_bytes: int
    objects: Sequence[LabelledObject]


def cause_of(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return first_error(error).removesuffix(".")
    if isinstance(error, KeyError):
        return f"{str(error)[:80]} is missing"
    return str(error)[:160] if isinstance(error, ValueError) else "a value is missing or of the wrong type"


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """Tools write 0 or nothing when they do not know."""
    size = int(float(str(width or 0))), int(float(str(height or 0)))
    return size if min(size) > 0 else None
