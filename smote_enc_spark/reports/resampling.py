"""The page on what a resampling made."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smote_enc_spark.reports import charts
from smote_enc_spark.reports.changes import ClassChange, moments
from smote_enc_spark.reports.finding import finding
from smote_enc_spark.reports.page import Html, Page, bars, join, long_table, note, percent, table, tag
from smote_enc_spark.reports.profile import MAX_LEVELS
from smote_enc_spark.summary import ClassSummary

MAX_HISTOGRAMS = 24
MAX_LISTED_LEVELS = 200
# One column picks the neighbours when it holds this much of the distance.
DOMINANT = 0.8


@dataclass(frozen=True, repr=False, eq=False)
class Report(Page):
    """Shows itself in a notebook, and `save` writes it as one HTML file."""

    classes: list[ClassSummary]
    notes: list[str]
    changes: list[ClassChange]
    points: pd.DataFrame

    title = "What resampling made"

    def _finding(self) -> Html:
        return finding(self.classes, self.changes)

    def _sections(self) -> Iterator[Html]:
        rows = [
            [item.label, *(f"{count:,}" for count in (item.before, item.added, item.removed, item.after))]
            for item in self.classes
        ]
        yield long_table(["class", "before", "added", "removed", "after"], rows, shown=12)
        yield join(note(f"Class {item.label}: {text}") for item in self.classes for text in item.notes)
        yield join(note(f"Note: {text}.") for text in self.notes)
        if 0 < len(self.changes) < sum(bool(item.added or item.removed) for item in self.classes):
            yield note(f"Of the classes that changed, the {len(self.changes)} smallest are described below.")
        for change in self.changes:
            yield tag("h2", f"Class {change.label}")
            for section in (_losses, _new_rows, _distance, _nominal_columns, _continuous_columns):
                yield from section(change)
        if len(self.points):
            yield tag("h2", "A sample in two dimensions")
            yield note(
                "t-SNE of standardised numbers and one-hot levels. Numbers of points say nothing of class sizes."
            )
            yield charts.embedding(self.points)


def _losses(change: ClassChange) -> Iterator[Html]:
    if not (losses := change.losses).empty:
        yield tag("h3", "Levels that shrank or vanished")
        yield _level_table(change, losses.assign(level=losses["column"] + " = " + losses["level"]), shown=8)


def _new_rows(change: ClassChange) -> Iterator[Html]:
    if (share := change.copy_share) is None:
        return
    yield tag("h3", "What no real row has")
    yield note("Against the real rows of this class. Values and copies are counted in a sample if the class is large.")
    counts: dict[str, float] = {} if change.levels.empty else {"this combination of levels": change.new_combinations}
    counts |= {
        f"this value of {name}": rows for name, rows in sorted(change.unseen_values.items(), key=lambda item: -item[1])
    }
    rows = [
        [name, f"{min(rows, change.added):,.0f}", percent(min(rows / change.added, 1))] for name, rows in counts.items()
    ]
    yield long_table(["no real row has", "new rows", "share"], rows, shown=8)
    yield tag("p", tag("strong", percent(share)), " of the new rows equal a real row of the class in every feature.")


def _distance(change: ClassChange) -> Iterator[Html]:
    if not (shares := change.distance_shares):
        return
    yield tag("h3", "Share of the distance")
    yield note("Each column's part in the mean squared distance between two real rows.")
    first, largest = next(iter(shares.items()))
    if largest > DOMINANT and len(shares) > 2:
        yield tag("p", f"{first} picks the neighbours almost alone.", css="warning")
    rows = [[name, percent(share), bars(share / largest)] for name, share in shares.items()]
    yield long_table(["column", "share", ""], rows, shown=10)


def _nominal_columns(change: ClassChange) -> Iterator[Html]:
    if change.levels.empty:
        return
    yield tag("h3", "Nominal columns")
    yield note(
        "Exact shares. χ is above 0 for a level that is commoner in this class than in the whole table. The rate is the"
        " class's part of all rows with the level, which is what a model learns."
    )
    by_column = dict(tuple(change.levels.groupby("column")))
    for feature in change.features:
        if (levels := by_column.get(feature.name)) is not None:
            count = f"the {MAX_LEVELS:,} commonest" if len(levels) == MAX_LEVELS else f"{len(levels):,}"
            yield tag("h4", f"{feature.name} ({count} level{'s' * (len(levels) > 1)})")
            yield _level_table(change, levels, shown=8)


def _level_table(change: ClassChange, levels: pd.DataFrame, shown: int) -> Html:
    listed = levels.head(MAX_LISTED_LEVELS)
    longest = max(listed["real"].max(), listed["new"].max())
    rows = [
        [
            row.level,
            f"{row.rows:,}",
            "" if np.isnan(row.chi) else f"{row.chi:+.2f}",
            percent(row.real),
            percent(row.new),
            bars(row.real / longest, row.new / longest),
            percent(row.rate_before),
            percent(row.rate_after),
            tag("span", row.fate, css="warning"),
        ]
        for row in listed.itertuples()
    ]
    chi = "χ" if listed["chi"].notna().any() else ""
    header = ["level", "real rows", chi, "of real", f"of {change.side}", f"real above, {change.side} below"]
    header += ["rate before", "rate after", ""]
    unlisted = [note(f"{len(levels) - len(listed):,} more are not listed.")] if len(levels) > len(listed) else []
    return join([long_table(header, rows, shown), *unlisted])


def _continuous_columns(change: ClassChange) -> Iterator[Html]:
    samples = {item.name: change.values(index) for index, item in enumerate(change.features) if not item.is_nominal}
    samples = {name: sides for name, sides in samples.items() if all(len(values) for values, _ in sides.values())}
    if not samples:
        return
    spreads = {name: [moments(*side) for side in sides.values()] for name, sides in samples.items()}

    def shift(name: str) -> float:
        (real_mean, real_std), (new_mean, new_std) = spreads[name]
        return (abs(new_mean - real_mean) + abs(new_std - real_std)) / (real_std or 1)

    ranked = sorted(samples, key=shift, reverse=True)
    drawn = f", and the first {MAX_HISTOGRAMS} are drawn" if len(ranked) > MAX_HISTOGRAMS else ""
    yield tag("h3", "Continuous columns")
    yield note(f"From a sample if the class is large. Those that changed most come first{drawn}.")
    yield tag("div", *(charts.histogram(name, samples[name]) for name in ranked[:MAX_HISTOGRAMS]), css="grid")
    header = ["column", "real mean", "real deviation", f"{change.side} mean", f"{change.side} deviation"]
    yield table(header, ([name, *(f"{value:,.6g}" for side in spreads[name] for value in side)] for name in ranked))
