"""Calibrates scores, and decides which answers a person should check."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import scipy.optimize
import scipy.special
from pydantic import BaseModel

from graticule_domain.results import Classification

_FEWEST_HELD_OUT = 6
_WANTED_ERROR = 0.01
_MOST_UNSURE = 0.15
_SCORE_RANGE = (2 / 3, 0.99)
_WORST_ERROR = 0.15
_AVERAGE_ANSWERS = 20
_BEYOND_ANY_SCORE = 2.0
_FAMILIAR_SHARE = 0.98
_BLANK_CONTRAST = 0.25
_BLURRED_SHARPNESS = 0.75


def clarity(field: np.ndarray) -> np.ndarray:
    """A field's contrast, and its sharpness: the share of that contrast that lies in its finest detail."""
    contrast = cv2.meanStdDev(field)[1].max()
    detail = cv2.meanStdDev(cv2.Laplacian(field, cv2.CV_16S, ksize=3))[1].max()
    return np.array([contrast, detail / max(contrast, 1)], np.float32)


@dataclass(frozen=True)
class HeldOut:
    """What one cross-validation fold's model made of the training images that it had not seen."""

    labels: np.ndarray
    logits: np.ndarray
    distances: np.ndarray


class ReviewRule(BaseModel, frozen=True):
    temperature: float = 1.0
    lowest_score: float = 1.0
    farthest_distance: float = 0.0
    lowest_contrast: float = 0.0
    lowest_sharpness: list[float] = []
    """For each class, since some are only ever seen at the limit of the microscope."""
    held_out_images: int = 0
    held_out_accuracy: float | None = None

    def answer(
        self, classes: Sequence[str], logits: np.ndarray, distance: float, clarity: np.ndarray
    ) -> Classification:
        if not (np.isfinite(logits).all() and np.isfinite(distance)):
            return Classification(reasons=["The model's scores for this image are not numbers."])
        scores = scipy.special.softmax(logits.astype(float) / self.temperature)
        best, second = np.argsort(-scores)[:2]
        (contrast, sharpness), reasons = clarity, []
        if self.held_out_accuracy is None:
            reasons.append("The model had too few training images to judge its own answers.")
        else:
            if contrast <= self.lowest_contrast:
                reasons.append("The image is blank, or has far less contrast than any training image.")
            elif distance > self.farthest_distance:
                reasons.append("The image is unlike the training images, so its scores mean little.")
            elif sharpness < self.lowest_sharpness[best]:
                reasons.append(
                    f"The image is more blurred than the training images of {classes[best]}. Check the focus."
                )
            if self.lowest_score == _BEYOND_ANY_SCORE:
                reasons.append("The model was wrong too often in cross-validation to stand by any answer.")
            elif scores[best] < self.lowest_score:
                reasons.append(
                    f"The model is unsure: {classes[best]} scores {scores[best]:.1%} and {classes[second]} "
                    f"{scores[second]:.1%}, and an answer needs {self.lowest_score:.1%}."
                )
        return Classification(label=classes[best], scores=dict(zip(classes, scores, strict=True)), reasons=reasons)

    def notes(self) -> list[str]:
        if self.held_out_accuracy is None:
            return ["There are too few images to calibrate the scores, so every answer asks for review. Add images."]
        rule = (
            "That is too few, so every answer asks for review. Check the labels, and add specimens."
            if self.lowest_score == _BEYOND_ANY_SCORE
            else f"From that, an answer asks for review when it scores under {self.lowest_score:.0%} or the image is "
            "unlike the training images."
        )
        return [
            f"In cross-validation on the training images the model was right on {self.held_out_accuracy:.0%} of "
            f"{self.held_out_images:,}. {rule}"
        ]


def fit_review_rule(folds: Sequence[HeldOut], training_clarity: np.ndarray, training_labels: np.ndarray) -> ReviewRule:
    if sum(len(fold.labels) for fold in folds) < _FEWEST_HELD_OUT:
        return ReviewRule()
    labels = np.concatenate([fold.labels for fold in folds])
    logits = np.concatenate([fold.logits for fold in folds]).astype(float)
    distances = np.concatenate([fold.distances for fold in folds])
    temperature = _temperature(logits, labels)
    scores = scipy.special.softmax(logits / temperature, axis=1)
    right = scores.argmax(1) == labels
    contrast, sharpness = training_clarity.T
    by_class = (sharpness[training_labels == label] for label in range(logits.shape[1]))
    return ReviewRule(
        temperature=temperature,
        lowest_score=_lowest_score(scores.max(1), right),
        farthest_distance=np.quantile(distances, _FAMILIAR_SHARE, method="higher"),
        # A stray blank among the training images must not make blanks acceptable.
        lowest_contrast=_BLANK_CONTRAST * np.quantile(contrast, 0.02),
        lowest_sharpness=[_BLURRED_SHARPNESS * np.quantile(each, 0.02) for each in by_class],
        held_out_images=len(labels),
        held_out_accuracy=right.mean(),
    )


def _temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Temperature scaling with Platt's soft targets: n right answers out of n do not prove certainty."""
    doubt = 1 / (len(labels) + 2)
    rows = np.arange(len(labels))

    def loss(log_temperature: float) -> float:
        right = scipy.special.softmax(logits / np.exp(log_temperature), axis=1)[rows, labels].clip(1e-12, 1 - 1e-12)
        return -np.mean((1 - doubt) * np.log(right) + doubt * np.log1p(-right))

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-2, 6), method="bounded").x))


def _lowest_score(scores: np.ndarray, right: np.ndarray) -> float:
    """The lowest score above which held-out answers were almost all right, as far as reviewers can keep up."""
    order = np.argsort(-scores)
    errors = np.cumsum(~right[order]) / np.arange(1, len(order) + 1)
    safe = scores[order][errors <= _WANTED_ERROR]
    wanted = safe[-1] if len(safe) else 1.0
    # Nothing is known about scores below the lowest one seen, but a handful of images must not set a high bar.
    if len(safe) == len(scores):
        wanted = min(wanted, 0.9)
    level = float(np.clip(min(wanted, np.quantile(scores, _MOST_UNSURE)), *_SCORE_RANGE))
    return _raised_until_tolerable(level, scores[order], right[order])


def _raised_until_tolerable(level: float, falling: np.ndarray, right: np.ndarray) -> float:
    """However much review it takes. A few right answers may be luck, so some of average quality are counted in."""
    levels = np.unique([level, *falling[falling > level]])
    standing = np.searchsorted(-falling, -levels, side="right")
    wrong = np.cumulative_sum(~right, include_initial=True)[standing] + _AVERAGE_ANSWERS * (1 - right.mean())
    return float(levels[wrong <= _WORST_ERROR * (standing + _AVERAGE_ANSWERS)].min(initial=_BEYOND_ANY_SCORE))
