"""The reports' charts. None goes through pyplot, so a notebook's own figures and settings stay as they are."""

import io
import warnings
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import escape
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.reports.page import NEW_COLOR, REAL_COLOR, Html

PALETTE = ("#222222", REAL_COLOR, "#009e73", "#cc79a7", "#d55e00", NEW_COLOR, "#56b4e9")
CLASS_COLORS = ("#d55e00", "#56b4e9", "#009e73", "#cc79a7", REAL_COLOR, NEW_COLOR, "#222222")
DASHES = ("-", "--", "-.")
HISTOGRAM_BINS = 30


def curves(roc: Mapping[str, Array], precision: Mapping[str, Array], prevalence: float) -> Html:
    with _style():
        figure = Figure((10.5, 4.6), layout="constrained")
        left, right = figure.subplots(1, 2)
        for method, color, dashes in zip(roc, cycle(PALETTE), cycle(DASHES)):
            steps = np.linspace(0, 1, len(roc[method]))
            left.plot([0, *steps], [0, *roc[method]], dashes, color=color, label=method)
            right.plot(steps, precision[method], dashes, color=color)
        left.plot([0, 1], [0, 1], ":", color="grey", label="chance")
        right.axhline(prevalence, linestyle=":", color="grey")
        left.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate", ylim=(0, 1.02))
        right.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
        left.legend(loc="lower right", frameon=False)
        return _image(figure, "ROC and precision-recall curves")


def reliability(curves: Mapping[str, Array]) -> Html:
    """Each curve is a row of mean probabilities and a row of real rates."""
    with _style():
        figure = Figure((6.4, 4.2), layout="constrained")
        axes = figure.subplots()
        for (method, curve), color, dashes in zip(curves.items(), cycle(PALETTE), cycle(DASHES)):
            axes.plot(*curve, dashes, marker=".", color=color, label=method)
        top = max(curve.max() for curve in curves.values())
        axes.plot([0, top], [0, top], ":", color="grey")
        axes.set(xlabel="Corrected probability", ylabel="Real rate")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside right center", frameon=False)
        return _image(figure, "Reliability plot")


def histogram(name: str, samples: Mapping[str, tuple[Array, Array]]) -> Html:
    """Two samples of one column, each as values and the number of rows that hold them."""
    pooled = np.concatenate([values for values, _ in samples.values()])
    # Rare extremes join the outer bars, or they would squeeze everything else into one.
    low, high = np.quantile(pooled, [0.002, 0.998], method="nearest")
    if (pooled == pooled.round()).all() and high - low <= 2 * HISTOGRAM_BINS:
        edges = np.arange(low - 0.5, high + 1)
    else:
        edges = np.linspace(low, high, HISTOGRAM_BINS + 1) if high > low else np.array([low - 0.5, low + 0.5])
    with _style():
        figure = Figure((3.3, 2.2))
        axes = figure.add_axes((0.19, 0.21, 0.76, 0.68))
        looks: list[dict[str, Any]] = [
            {"color": REAL_COLOR, "fill": True, "alpha": 0.5},
            {"color": NEW_COLOR, "lw": 1.6},
        ]
        for (side, (values, rows)), look in zip(samples.items(), looks, strict=True):
            shares = np.histogram(values.clip(low, high), edges, weights=rows)[0] / rows.sum()
            axes.stairs(shares, edges, label=side, **look)
        axes.set(xlabel=_shortened(name), ylabel="Share of rows")
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.96))
        return _image(figure, f"Distribution of {name}")


def embedding_figure(points: pd.DataFrame) -> Figure:
    """Before and after, from columns x, y, `label`, `is_new` and `is_kept`."""
    labels = list(points["label"].unique())
    with _style():
        figure = Figure((10.5, 4.4), layout="constrained")
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, title, shown in zip(panels, ("Before", "After"), (~points["is_new"], points["is_kept"]), strict=True):
            for (label, is_new), rows in points[shown].groupby(["label", "is_new"], sort=False):
                color = CLASS_COLORS[labels.index(label)]
                look = {"marker": "+", "linewidths": 0.9} if is_new else {"linewidths": 0, "alpha": 0.7}
                # A legend skips names that start with an underscore, hence the space.
                text = f" {_shortened(label)}{', new' if is_new else ''}"
                axes.scatter(rows["x"], rows["y"], s=26, color=color, label=text, **look)
            axes.set(title=title, xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
        figure.legend(*panels[1].get_legend_handles_labels(), loc="outside right center", frameon=False)
        return figure


def embedding(points: pd.DataFrame) -> Html:
    with _style():
        return _image(embedding_figure(points), "t-SNE picture of a sample, before and after")


@contextmanager
def _style() -> Iterator[None]:
    with (
        warnings.catch_warnings(),
        matplotlib.rc_context(
            {
                "text.parse_math": False,  # "$40K - $60K" is no formula
                "text.usetex": False,
                "svg.fonttype": "none",  # the browser sets the text, so it can show any script
                "font.size": 9,
                "axes.spines.top": False,
                "axes.spines.right": False,
            }
        ),
    ):
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not support")
        yield


def _shortened(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable if len(printable) <= 36 else f"{printable[:35]}…"


def _image(figure: Figure, description: str) -> Html:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return Html(
        f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}">'
    )
