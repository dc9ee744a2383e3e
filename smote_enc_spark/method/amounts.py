"""Reduces every form of `sampling_strategy` to rows to add, or to remove, by class."""

import math
import numbers
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from smote_enc_spark.errors import (
    InvalidInputError,
    InvalidParameterError,
    ResourceLimitError,
    suggest,
)
from smote_enc_spark.method.classes import Classes, Label
from smote_enc_spark.method.frozen import FrozenDict

Strategy = str | float | Collection[Label] | Mapping[Label, int]

KEYWORDS = ("auto", "all", "minority", "not minority", "majority", "not majority")
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
PERCENTAGE = r"\d+(\.\d+)?%"
STRAY_GROWTH = 100
STRAY_ROWS = 5
"""For the random samplers, which have no k."""
CLASSES_NAMED = 10
MAX_SYNTHETIC_ROWS = 10**11
TOO_SMALL_TO_MATCH = "too small to cut the others down to", f"one would shrink more than {STRAY_GROWTH}-fold"


@dataclass(frozen=True)
class Amounts:
    """Rows to add and to remove, by class. Only the classes that change are listed."""

    added: FrozenDict[int, int] = field(default_factory=FrozenDict)
    removed: FrozenDict[int, int] = field(default_factory=FrozenDict)
    skipped: FrozenDict[int, str] = field(default_factory=FrozenDict)
    """The classes that `skip_small_classes` leaves as they are, and why."""

    def rows_after(self, classes: Classes, cls: int) -> int:
        """Before any cleaning."""
        return classes.counts[cls] + self.added.get(cls, 0) - self.removed.get(cls, 0)

    def smallest(self, classes: Classes) -> int:
        """The smallest class that was not skipped: a stray label says nothing of the table."""
        everyone = range(len(classes.counts))
        return min([cls for cls in everyone if cls not in self.skipped] or everyone, key=classes.counts.__getitem__)


def decide_additions(classes: Classes, parameters: Mapping[str, Any], k: int, least_rows: int) -> Amounts:
    wanted = rows_to_add(parameters["sampling_strategy"], classes.by_label)
    added = {cls: wanted[label] for cls, label in enumerate(classes.labels) if label in wanted}
    rows = classes.counts
    # A class of a few rows that would grow a hundredfold is probably a wrong label.
    is_stray = {cls: rows[cls] <= k and rows[cls] + amount > STRAY_GROWTH * rows[cls] for cls, amount in added.items()}
    small = [cls for cls in added if rows[cls] < least_rows or is_stray[cls]]
    needs = f"{least_rows} rows, and {k + 1}" if least_rows > 1 else f"{k + 1} rows"
    rule = f"a class needs {needs} to grow more than {STRAY_GROWTH}-fold"
    skipped = _skipped(classes, parameters, small, "too small to raise", rule)
    amounts = Amounts(FrozenDict({cls: amount for cls, amount in added.items() if cls not in small}), skipped=skipped)
    amounts = _within_max_ratio(classes, parameters, amounts)
    if (synthetic_count := sum(amounts.added.values())) > MAX_SYNTHETIC_ROWS:
        raise ResourceLimitError(
            f"sampling_strategy requests {synthetic_count:,} synthetic rows, and the limit is {MAX_SYNTHETIC_ROWS:,}."
            " Request fewer rows."
        )
    return amounts


def decide_removals(classes: Classes, parameters: Mapping[str, Any]) -> Amounts:
    strategy, counts = parameters["sampling_strategy"], classes.by_label

    def is_stray(rows: int) -> bool:
        """A wrong label must not set the size to which every real class is cut."""
        removed = {} if rows > STRAY_ROWS or isinstance(strategy, Mapping) else rows_to_remove(strategy, counts, rows)
        return any(counts[label] > STRAY_GROWTH * (counts[label] - amount) for label, amount in removed.items())

    small = [cls for cls, rows in enumerate(classes.counts) if is_stray(rows)]
    amounts = Amounts(skipped=_skipped(classes, parameters, small, *TOO_SMALL_TO_MATCH))
    wanted = rows_to_remove(strategy, counts, classes.counts[amounts.smallest(classes)])
    removed = {cls: wanted[label] for cls, label in enumerate(classes.labels) if label in wanted}
    return _within_max_ratio(classes, parameters, replace(amounts, removed=FrozenDict(removed)))


def _within_max_ratio(classes: Classes, parameters: Mapping[str, Any], amounts: Amounts) -> Amounts:
    """A class that is cut loses its new rows first, so those are never made."""
    if parameters["max_ratio"] is None:
        return amounts
    ratio = Fraction(str(parameters["max_ratio"]))
    sizes = {cls: amounts.rows_after(classes, cls) for cls in range(len(classes.counts)) if cls not in amounts.skipped}
    small = [
        cls for cls, rows in sizes.items() if rows <= STRAY_ROWS and STRAY_GROWTH * ratio * rows < max(sizes.values())
    ]
    skipped = {**amounts.skipped, **_skipped(classes, parameters, small, *TOO_SMALL_TO_MATCH)}
    sizes = {cls: rows for cls, rows in sizes.items() if cls not in small}
    limit = math.floor(ratio * min(sizes.values(), default=0))
    changes = {cls: min(rows, limit) - classes.counts[cls] for cls, rows in sizes.items()}
    return Amounts(
        added=FrozenDict({cls: change for cls, change in changes.items() if change > 0}),
        removed=FrozenDict({cls: -change for cls, change in changes.items() if change < 0}),
        skipped=FrozenDict(skipped),
    )


def _skipped(
    classes: Classes, parameters: Mapping[str, Any], small: list[int], reason: str, rule: str
) -> FrozenDict[int, str]:
    if small and not parameters["skip_small_classes"]:
        sizes = [(classes.labels[cls], classes.counts[cls]) for cls in small[:CLASSES_NAMED]]
        names = ", ".join(f"{label!r} ({rows} {'rows' if rows > 1 else 'row'})" for label, rows in sizes)
        more = f" and {len(small) - CLASSES_NAMED} more" if len(small) > CLASSES_NAMED else ""
        subject = f"classes {names}{more} are" if len(small) > 1 else f"class {names} is"
        raise InvalidInputError(
            f"In {parameters['label_col']!r}, {subject} {reason}: {rule}. Correct or drop stray labels, or set"
            " skip_small_classes to leave such classes as they are."
        )
    return FrozenDict(dict.fromkeys(small, reason))


def read_strategy(value: Any) -> Strategy:
    """A strategy, given as a value or as a flag's text, in its plain form. Raises ValueError for anything else."""
    if isinstance(value, str):
        if value in KEYWORDS or re.fullmatch(PERCENTAGE, value):
            return value
        value = _from_text(value)
    if isinstance(value, Mapping):
        if value and all(
            isinstance(n, numbers.Integral) and not isinstance(n, bool) and int(n) >= 0 for n in value.values()
        ):
            return {_plain(label): int(rows) for label, rows in value.items()}
    elif isinstance(value, Collection):
        if len(value):
            return [_plain(label) for label in value]
    elif isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool) and 0 < float(value) <= 1:
        return float(str(value))
    raise ValueError(value)


def strategy_as_text(strategy: Strategy) -> str:
    """What `read_strategy` reads back."""
    if isinstance(strategy, Mapping):
        return ",".join(f"{label}={rows}" for label, rows in strategy.items())
    return "".join(f"{label}," for label in strategy) if isinstance(strategy, list | tuple) else str(strategy)


def rows_to_add(strategy: Strategy, counts: Mapping[Label, int]) -> dict[Label, int]:
    """Only the classes that gain are in the result."""
    largest = max(counts.values())
    if isinstance(strategy, Mapping):
        targets = {find_class(name, counts): rows for name, rows in strategy.items()}
        _refuse_wrong_way(targets, counts, direction=1)
    elif isinstance(strategy, list | tuple):
        targets = {find_class(name, counts): largest for name in strategy}
    elif isinstance(strategy, float):
        targets = dict.fromkeys(counts, math.floor(Fraction(str(strategy)) * largest))
    elif strategy == "majority":
        raise InvalidParameterError(
            "sampling_strategy 'majority' is for RandomUnderSampler. To add rows, use 'minority'."
        )
    elif strategy in KEYWORDS:
        targets = dict.fromkeys(_chosen_classes(str(strategy), counts), largest)
    else:
        gain = Fraction(str(strategy).removesuffix("%")) / 100
        targets = {label: rows + math.floor(gain * rows) for label, rows in counts.items() if rows < largest}
    return {label: targets[label] - rows for label, rows in counts.items() if targets.get(label, 0) > rows}


def rows_to_remove(strategy: Strategy, counts: Mapping[Label, int], smallest: int) -> dict[Label, int]:
    """The mirror of `rows_to_add`, in which classes are cut down towards the size `smallest`."""
    if isinstance(strategy, Mapping):
        targets = {find_class(name, counts): rows for name, rows in strategy.items()}
        _refuse_wrong_way(targets, counts, direction=-1)
    elif isinstance(strategy, list | tuple):
        targets = {find_class(name, counts): smallest for name in strategy}
    elif isinstance(strategy, float):
        targets = dict.fromkeys(counts, math.floor(smallest / Fraction(str(strategy))))
    elif strategy in KEYWORDS and strategy != "minority":
        targets = dict.fromkeys(_chosen_classes(str(strategy), counts), smallest)
    else:
        raise InvalidParameterError(
            f"sampling_strategy {strategy!r} adds rows, and RandomUnderSampler removes them."
            " Use 'auto', 'majority', a ratio, a list of classes or a mapping of class to rows."
        )
    return {label: rows - targets[label] for label, rows in counts.items() if targets.get(label, rows) < rows}


def _chosen_classes(keyword: str, counts: Mapping[Label, int]) -> list[Label]:
    """As in imbalanced-learn, except that all classes that tie are the minority, or the majority."""
    if keyword in ("auto", "all"):
        return list(counts)
    size = min(counts.values()) if keyword.endswith("minority") else max(counts.values())
    return [label for label, rows in counts.items() if (rows == size) != keyword.startswith("not")]


def find_class(name: Any, labels: Collection[Label], parameter: str = "sampling_strategy") -> Label:
    """The label that `name` stands for. Flags and configs give names as text, whatever the label's type."""
    for form in (lambda value: value, lambda value: str(value).casefold(), _number):
        for label in labels:
            if form(label) == form(name):
                return label
    raise InvalidParameterError(
        f"{parameter} names the class {name!r}, which is not in the table. {suggest(name, labels)}"
    )


def _number(value: Any) -> object:
    text = str(value)
    try:
        return Decimal(text) if re.fullmatch(NUMBER, text) else text
    except InvalidOperation:
        return text


def _plain(label: Any) -> Label:
    return label.item() if hasattr(label, "item") else label


def _from_text(text: str) -> Any:
    if re.fullmatch(NUMBER, text):
        return float(text)
    items = [item.strip() for item in text.split(",") if item.strip()]
    pairs = [re.fullmatch(r"(.*[^<>=\s])\s*=\s*(\d+)", item) for item in items]
    return {pair[1]: int(pair[2]) for pair in pairs if pair} if all(pairs) else items


def _refuse_wrong_way(targets: Mapping[Label, int], counts: Mapping[Label, int], direction: int) -> None:
    for label, rows in targets.items():
        if (rows - counts[label]) * direction < 0:
            limit, other = ("least", "RandomUnderSampler") if direction > 0 else ("most", "an oversampler")
            raise InvalidParameterError(
                f"sampling_strategy asks for {rows:,} rows of class {label!r}, which has {counts[label]:,}."
                f" Ask for at {limit} that many, or use {other}."
            )
