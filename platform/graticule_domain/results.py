from pydantic import BaseModel, computed_field


class Classification(BaseModel, frozen=True):
    """A model's answer for one image. It has no label only when the model gave no usable answer."""

    label: str | None = None
    scores: dict[str, float] = {}
    reasons: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def needs_review(self) -> bool:
        return bool(self.reasons)

    @property
    def score(self) -> float:
        return max(self.scores.values(), default=0.0)
