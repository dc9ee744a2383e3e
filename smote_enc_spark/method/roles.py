"""Each column's role, and the features that follow from them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from smote_enc_spark.errors import (
    InvalidInputError,
    InvalidParameterError,
    ResourceLimitError,
    format_names,
    suggest,
)
from smote_enc_spark.method.column_names import names_a_code
from smote_enc_spark.method.frozen import FrozenDict

MAX_FEATURES = 2000
LINEAGE_COLUMNS = ("_synthetic", "_gap", "_base", "_neighbor")

Kind = Literal["text", "boolean", "integer", "decimal", "float", "date", "timestamp", "vector", "array", "other"]
"""An array is one of numbers."""
NUMBERS = ("integer", "decimal", "float")
DECLARED_ROLES = {
    "id_cols": "id",
    "passthrough_cols": "passthrough",
    "categorical_features": "nominal",
    "continuous_features": "continuous",
}
ALLOWED_KINDS = {
    "label_col": (("text", "boolean", *NUMBERS), "a string, boolean or number"),
    "categorical_features": (
        ("text", "boolean", *NUMBERS, "date", "timestamp", "vector"),
        "a string, boolean, number, date or timestamp",
    ),
    "continuous_features": ((*NUMBERS, "vector"), "a number"),
    "weight_col": (NUMBERS, "a number"),
    "feature_cols": (("text", "boolean", *NUMBERS, "vector"), "a string, boolean or number"),
}
COPY_ADVICE = "To copy rows instead, use RandomOverSampler (--method random-over)."


@dataclass(frozen=True)
class Column:
    """What an engine tells of a column."""

    name: str
    kind: Kind
    type_name: str
    marked_nominal: frozenset[int] = frozenset()
    """The elements that the column's metadata marks as nominal. For a marked column that is no vector, {0}."""


@dataclass(frozen=True)
class Feature:
    """A column that counts in the distance, or one element of a vector column."""

    name: str
    column: int
    element: int | None
    is_nominal: bool
    kind: Kind

    @property
    def slot(self) -> str:
        """Its name inside the library, where no name of the user's is used."""
        return f"f{self.column}" if self.element is None else f"f{self.column}_{self.element}"

    @property
    def hash_slot(self) -> str:
        return f"{self.slot}_hash"


@dataclass(frozen=True)
class Roles:
    columns: tuple[Column, ...]
    by_name: FrozenDict[str, str]
    features: tuple[Feature, ...]
    declared: frozenset[str]
    wants_lineage: bool
    weight_to_add: str | None

    @property
    def continuous(self) -> list[Feature]:
        return [feature for feature in self.features if not feature.is_nominal]

    @property
    def nominal(self) -> list[Feature]:
        return [feature for feature in self.features if feature.is_nominal]

    @property
    def label(self) -> int:
        return self.positions("label")[0]

    def positions(self, role: str) -> list[int]:
        return [i for i, its_role in enumerate(self.by_name.values()) if its_role == role]

    def lineage_to_add(self) -> list[str]:
        wanted = LINEAGE_COLUMNS[: 4 if self.positions("id") else 2] if self.wants_lineage else ()
        added = [name for name in wanted if self.by_name.get(name) != "lineage"]
        if conflicts := [name for name in self.by_name if name.casefold() in added]:
            raise InvalidInputError(
                f"`lineage` adds columns that the table has: {format_names(conflicts)}. Rename them."
            )
        return added

    def refuse_unless_searchable(self) -> None:
        if not self.features:
            ways = (_way_to_a_feature(self.columns[i]) for i in self.positions("passthrough"))
            raise InvalidInputError(
                f"No column is a feature, so rows have no distance. The roles are {self.by_name}."
                f" {next(filter(None, ways), 'Add a column of numbers or strings.')} {COPY_ADVICE}"
            )
        if len(self.features) > MAX_FEATURES:
            widest, width = Counter(feature.column for feature in self.features).most_common(1)[0]
            advice = (
                f"Shorten the vector {self.columns[widest].name!r}, as with pyspark.ml's PCA or VectorSlicer, or"
                " resample the columns that it was assembled from."
                if width > MAX_FEATURES
                else "Name fewer in feature_cols, and the others will be copied from the base row."
            )
            raise ResourceLimitError(
                f"The table has {len(self.features):,} features and the limit is {MAX_FEATURES:,}."
                f" {advice} {COPY_ADVICE}"
            )


def assign_roles(
    columns: Sequence[Column], parameters: Mapping[str, Any], vector_sizes: Callable[[int], tuple[int, int]]
) -> Roles:
    """`vector_sizes` gives the sizes of the shortest and the longest vector in the column at a position."""
    declared = _declared_roles(columns, parameters)
    has_lineage = any(column.name == "_synthetic" and column.kind == "boolean" for column in columns)
    listed = frozenset(parameters["feature_cols"] or (column.name for column in columns))
    roles, features, ragged_vectors = {}, [], []
    for i, column in enumerate(columns):
        role = declared.get(column.name) or _default_role(column, has_lineage, column.name in listed)
        roles[column.name] = role
        if role not in ("nominal", "continuous", "vector"):
            continue
        if column.kind != "vector":
            features.append(Feature(column.name, i, None, role == "nominal", column.kind))
            continue
        roles[column.name] = "vector"
        shortest, longest = vector_sizes(i)
        if shortest != longest:
            ragged_vectors.append(f"{column.name!r} ({shortest} to {longest} elements)")
        for j in range(longest):
            is_nominal = j in column.marked_nominal if role == "vector" else role == "nominal"
            features.append(Feature(f"{column.name}[{j}]", i, j, is_nominal, "float"))
    if ragged_vectors:
        raise InvalidInputError(
            f"These vector columns vary in size: {', '.join(ragged_vectors)}."
            " Give each one size, or list it in passthrough_cols."
        )
    weight = _weight_to_add(parameters["weight_col"], roles)
    return Roles(tuple(columns), FrozenDict(roles), tuple(features), frozenset(declared), parameters["lineage"], weight)


def _weight_to_add(name: str | None, columns: Collection[str]) -> str | None:
    if name is None or name in columns:
        return None
    for taken in (*columns, *LINEAGE_COLUMNS):
        if taken.casefold() == name.casefold():
            raise InvalidParameterError(
                f"weight_col would add {name!r}, which Spark cannot tell from {taken!r}. Spell an existing weight"
                " column as the table does, or choose another name."
            )
    return name


def _default_role(column: Column, has_lineage: bool, may_be_feature: bool) -> str:
    if has_lineage and column.name in LINEAGE_COLUMNS:
        return "lineage"
    if not may_be_feature:
        return "passthrough"
    if column.kind == "vector":
        return "vector"
    if column.kind in ("text", "boolean"):
        return "nominal"
    if column.kind not in NUMBERS:
        return "passthrough"
    is_code = column.kind == "integer" and names_a_code(column.name)
    return "nominal" if is_code or column.marked_nominal else "continuous"


def _declared_roles(columns: Sequence[Column], parameters: Mapping[str, Any]) -> dict[str, str]:
    if duplicates := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise InvalidInputError(
            f"The table has duplicate column names: {format_names(duplicates)}. Rename or drop them."
        )
    by_name = {column.name: column for column in columns}
    if parameters["label_col"] is None:
        raise InvalidParameterError("Name the column that holds the classes in label_col, or pass the labels as y.")
    named = [("label_col", parameters["label_col"])]
    named += [(parameter, name) for parameter in DECLARED_ROLES for name in parameters[parameter]]
    named += [("weight_col", name) for name in by_name if name == parameters["weight_col"]]
    typed = {*parameters["categorical_features"], *parameters["continuous_features"]}
    named += [("feature_cols", name) for name in parameters["feature_cols"] if name not in typed]
    named_in: dict[str, str] = {}
    errors = []
    suggestions: dict[str, None] = {}
    for parameter, name in named:
        if name not in by_name:
            errors.append(f"{parameter} names {name!r}, which is not a column.")
            suggestions[suggest(name, by_name)] = None
        elif name in named_in:
            errors.append(f"Column {name!r} is in both {named_in[name]} and {parameter}. Keep it in one.")
        elif parameter in ALLOWED_KINDS and by_name[name].kind not in ALLOWED_KINDS[parameter][0]:
            errors.append(_format_type_error(parameter, by_name[name]))
        named_in[name] = parameter
    if errors:
        raise InvalidParameterError(" ".join([*errors, *suggestions]))
    roles = {"label_col": "label", "weight_col": "weight", **DECLARED_ROLES}
    return {name: roles[parameter] for name, parameter in named_in.items() if parameter in roles}


def _format_type_error(parameter: str, column: Column) -> str:
    needs_more = parameter not in ("label_col", "weight_col") and column.kind in ("array", "date", "timestamp")
    advice = _way_to_a_feature(column) if needs_more else f"Cast it to {ALLOWED_KINDS[parameter][1]}."
    return f"{parameter} names {column.name!r}, which has the type {column.type_name}. {advice}"


def _way_to_a_feature(column: Column) -> str | None:
    if column.kind == "array":
        way = f"split it into at most {MAX_FEATURES:,} columns, or make it a vector with pyspark.ml's array_to_vector"
    elif column.kind in ("date", "timestamp"):
        way = "turn it into a number, or list it in categorical_features"
    elif column.kind in ("text", "boolean", *NUMBERS):
        way = "take it out of passthrough_cols, or add it to feature_cols"
    else:
        return None
    return f"To use {column.name!r} as a feature, {way}."
