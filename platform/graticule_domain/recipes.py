"""What a kit should hold."""

from collections.abc import Mapping

from pydantic import BaseModel, Field, field_validator

from graticule_domain.labels import ClassName, Coordinate
from graticule_domain.names import name_key


class Reference(BaseModel, frozen=True, extra="forbid"):
    image: str
    """A path in an upload's recipe.json, and an image's id once it is stored."""
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None


class Part(BaseModel, frozen=True, extra="forbid"):
    name: ClassName
    quantity: int = Field(ge=0)
    references: list[Reference] = Field(min_length=1)
    threshold: float | None = Field(None, allow_inf_nan=False)
    resolution: float | None = Field(None, gt=0, allow_inf_nan=False)
    aspect_ratio: float | None = Field(None, gt=0, allow_inf_nan=False)


class Recipe(BaseModel, frozen=True, extra="forbid"):
    name: ClassName = "Kit"
    allow_clutter: bool = False
    parts: list[Part] = Field(min_length=1)

    @field_validator("parts")
    @classmethod
    def _distinct(cls, parts: list[Part]) -> list[Part]:
        seen = set()
        for part in parts:
            if name_key(part.name) in seen:
                raise ValueError(f"'{part.name}' is a duplicate part name")
            seen.add(name_key(part.name))
        return parts

    def with_images(self, images: Mapping[str, str]) -> "Recipe":
        """The same recipe with each reference's image renamed."""
        content = self.model_dump()
        for part in content["parts"]:
            for reference in part["references"]:
                reference["image"] = images[reference["image"]]
        return Recipe.model_validate(content)

    @property
    def images(self) -> list[str]:
        return list(dict.fromkeys(reference.image for part in self.parts for reference in part.references))
