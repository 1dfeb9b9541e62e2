"""The pictures that a classical method adds to its report."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib.axes
import matplotlib.figure
import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from graticule_domain.reports import Figure
from graticule_domain.results import Classification
from graticule_vision.classical.projection import Projection, principal_axes
from graticule_vision.classical.tables import Table
from graticule_vision.features.hog import Hog
from graticule_vision.features.reading import FeatureSet, grey_field
from graticule_vision.features.spectra import Spectra
from graticule_vision.images.previews import contact_sheet, encode_png, resize
from graticule_vision.kinds.classification.figures import save_plot
from graticule_vision.samples import Example

_MOST_CLASSES = 8
_SIDE_PX = 256
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#999999")


def seen_as(features: FeatureSet, learned: Sequence[Example], folder: Path) -> Figure:
    shown = sorted({each.label: each for each in learned}.items())[:_MOST_CLASSES]
    fields = [grey_field(each.sample) for _, each in shown]
    pictures = [resize(each, _SIDE_PX, _SIDE_PX) for each in (*fields, *map(features.picture, fields))]
    (folder / "view-features.png").write_bytes(encode_png(contact_sheet(pictures, len(shown))))
    caption = f"A training image above {features.PICTURED}, for: {', '.join(name for name, _ in shown)}."
    return Figure(name="view-features.png", caption=caption)


def curves(
    classes: Sequence[str], test: Sequence[Example], answers: Sequence[Classification], folder: Path
) -> list[Figure]:
    truths = {name: np.array([each.label == name for each in test]) for name in classes}
    if not (drawn := [name for name, truth in truths.items() if truth.any() and not truth.all()][:_MOST_CLASSES]):
        return []
    figure = _figure()
    left, right = figure.subplots(1, 2)
    left.set(xlabel="Share of other images taken for the class", ylabel="Share of the class found", title="ROC")
    right.set(xlabel="Recall", ylabel="Precision", title="Precision and recall")
    for name, colour in zip(drawn, _COLOURS, strict=False):
        scores = [each.scores.get(name, 0) for each in answers]
        left.plot(*roc_curve(truths[name], scores)[:2], color=colour)
        right.plot(*precision_recall_curve(truths[name], scores)[1::-1], color=colour)
    _legend(left, drawn)
    return [save_plot(figure, folder / "view-curves.png", "Each class against the rest, on the test images.")]


def of_features(features: FeatureSet, table: Table, folder: Path) -> list[Figure]:
    if not isinstance(features, Hog | Spectra):
        return []
    axes = (figure := _figure()).subplots()
    if isinstance(features, Hog):
        some = table.features[:: 1 + len(table.features) // 2000]
        shares = np.nan_to_num(principal_axes(Projection.fit(some, None).apply(some), 100).explained_variance_ratio_)
        axes.plot(np.arange(len(shares)) + 1, shares.cumsum(), color=_COLOURS[0])
        axes.set(xlabel="Principal components", ylabel="Share of the variance", ylim=(0, 1.02))
        return [
            save_plot(figure, folder / "view-variance.png", "How much of the training images' variance PCA explains.")
        ]
    spectra = np.tan(table.features) * features.densities
    for number, colour in zip(range(len(table.classes)), _COLOURS, strict=False):
        low, middle, high = np.quantile(spectra[table.labels == number], [0.25, 0.5, 0.75], axis=0)
        axes.plot(features.densities, middle, color=colour)
        axes.fill_between(features.densities, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set(xlabel="Local density α", ylabel="Dimension f(α)")
    _legend(axes, table.classes[:_MOST_CLASSES])
    return [save_plot(figure, folder / "view-spectra.png", "The median spectrum of each class, and its middle half.")]


def _figure() -> matplotlib.figure.Figure:
    return matplotlib.figure.Figure(figsize=(10, 4), dpi=100, layout="tight")


def _legend(axes: matplotlib.axes.Axes, names: Sequence[str]) -> None:
    for text in axes.legend(axes.lines, [name[:26] for name in names]).get_texts():
        text.set_parse_math(False)
