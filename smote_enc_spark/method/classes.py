"""The classes and their sizes. Inside the library a class goes by its position, as `cls`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from unicodedata import normalize

from smote_enc_spark.errors import (
    InputChangedError,
    InvalidInputError,
    ResourceLimitError,
)
from smote_enc_spark.method.engine import Engine
from smote_enc_spark.method.roles import Roles
from smote_enc_spark.progress import Phase, log_phase

Label = Any
UNLABELLED = -1
"""The `cls` of a row that has no class."""
MAX_CLASSES = 1000
MAX_BLANK_SPELLINGS = 100
SAVE_FIRST = "Resample it again, or copy it first if another job writes to it."


class LabelCounts(NamedTuple):
    """Rows by the value of the label column, as an engine counts them."""

    rows: list[tuple[Label, int]]
    checksum: int | None = None
    """Of all rows' content, in any order."""


@dataclass(frozen=True)
class Classes:
    roles: Roles
    labels: tuple[Label, ...]
    counts: tuple[int, ...]
    unlabelled: int
    checksum: int | None = field(default=None, compare=False)

    @property
    def labelled(self) -> int:
        return sum(self.counts)

    @property
    def by_label(self) -> dict[Label, int]:
        return dict(zip(self.labels, self.counts, strict=True))

    def confirm(self, counts: Mapping[int, int]) -> None:
        """Refuse to go on if a later pass over the input counted these classes differently."""
        for cls, count in counts.items():
            if count != self.counts[cls]:
                raise changed_input(f"class {self.labels[cls]!r}", self.counts[cls], count)


def count_classes(engine: Engine, roles: Roles, with_checksum: bool) -> Classes:
    log_phase(Phase.COUNT, "Counting the classes")
    counts, unlabelled, checksum = count_labels(engine, roles.label, with_checksum)
    _refuse_unusable_labels(roles.columns[roles.label].name, counts, unlabelled)
    labels = tuple(sorted(counts))
    return Classes(roles, labels, tuple(counts[label] for label in labels), unlabelled, checksum)


def count_labels(engine: Engine, column: int, with_checksum: bool = False) -> tuple[dict[Label, int], int, int | None]:
    """Rows by label, the number whose label is null, NaN or blank, and the checksum."""
    groups, checksum = engine.count_labels(column, MAX_CLASSES + MAX_BLANK_SPELLINGS, with_checksum)
    counts = {label: rows for label, rows in groups if label is not None and label == label and str(label).strip()}
    return counts, sum(rows for _, rows in groups) - sum(counts.values()), checksum


def refuse_synthetic_rows(engine: Engine, roles: Roles, harm: str) -> None:
    if roles.by_name.get("_synthetic") == "lineage" and engine.any_true(list(roles.by_name).index("_synthetic")):
        raise InvalidInputError(
            f"The input already holds synthetic rows, by its column '_synthetic', and {harm}."
            " Use the original table, or keep only the rows where _synthetic is false."
        )


def changed_input(subject: str, expected: int, found: int) -> InputChangedError:
    return InputChangedError(
        f"The input changed while it was read: {subject} should have {expected:,} rows and has {found:,}. {SAVE_FIRST}"
    )


def _refuse_unusable_labels(column: str, counts: Mapping[Label, int], unlabelled: int) -> None:
    if not counts:
        found = (
            f"All {unlabelled:,} labels in {column!r} are null, NaN or blank" if unlabelled else "The table is empty"
        )
        raise InvalidInputError(f"{found}, so there is nothing to balance. Check the input and label_col.")
    if len(counts) == 1:
        raise InvalidInputError(
            f"Column {column!r} holds the single class {next(iter(counts))!r}, and balancing takes two."
            " Check label_col, and any filter on the input."
        )
    if len(counts) > MAX_CLASSES:
        raise ResourceLimitError(
            f"Column {column!r} holds more than {MAX_CLASSES:,} classes. Check label_col, or group its values first."
        )
    spellings: dict[str, str] = {}
    for label in sorted(label for label in counts if isinstance(label, str)):
        first = spellings.setdefault(normalize("NFKC", label).strip().removesuffix(".").casefold(), label)
        if first != label:
            shown = repr if first.strip().casefold() == label.strip().casefold() else ascii
            raise InvalidInputError(
                f"Column {column!r} holds both {shown(first)} ({counts[first]:,} rows) and {shown(label)}"
                f" ({counts[label]:,}), which differ only in case, spaces, a full stop or Unicode form. Give them one"
                " spelling, or rename one."
            )
