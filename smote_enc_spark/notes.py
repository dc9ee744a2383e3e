"""What a summary tells of a run, beyond its numbers."""

import math
from collections.abc import Iterable, Iterator

from smote_enc_spark.method.column_names import may_name_a_code
from smote_enc_spark.method.generators import NOMINAL_RULES
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.observed import ObservedValues

COLUMNS_NAMED = 5
WARNING_GROWTH_FACTOR = 1000


def collect_warnings(model: Model) -> list[str]:
    """Return the summary's notes that call for action. A sampler also issues each as a `ResampleWarning`."""
    class_warnings = [
        f"class {label!r} {note}"
        for class_index, label in enumerate(model.classes.labels)
        for note in _get_class_warnings(model, class_index)
    ]
    return [*class_warnings, *_get_run_warnings(model)]


def _get_class_warnings(model: Model, class_index: int) -> Iterator[str]:
    row_count, added = model.classes.counts[class_index], model.amounts.added.get(class_index, 0)
    if added and row_count <= (k := model.parameters.get("k_neighbors", 0)):
        yield f"has {row_count} rows, so k is {row_count - 1} instead of k_neighbors={k}"
    if row_count + added >= WARNING_GROWTH_FACTOR * row_count:
        yield (
            f"grows {(row_count + added) // row_count:,}-fold, from {row_count:,} to {row_count + added:,} rows."
            " Lower sampling_strategy, or set max_ratio to undersample the other classes"
        )


def _get_run_warnings(model: Model) -> Iterator[str]:
    yield from _unchanged(model)
    yield from _overshot(model)
    if model.search.own:
        yield from _copies(model)
        yield from _interpolated_codes(model)


def class_notes(model: Model, cls: int) -> Iterator[str]:
    parameters, found = model.parameters, model.findings
    if reason := model.amounts.skipped.get(cls):
        yield f"left as it is, being {reason}"
    yield from _get_class_warnings(model, cls)
    if bases := found.base_counts.get(cls):
        yield f"{parameters['variant']} found {bases:,} bases"
    elif bases == 0:
        yield f"{parameters['variant']} found no base, so rows are allotted evenly, as by 'regular'"
    for is_new in (False, True):
        if found.cleaned and (count := found.cleaned.get((cls, is_new))):
            yield f"{parameters['cleaning']} removed {count:,} {'new' if is_new else 'real'} rows"


def run_notes(model: Model) -> Iterator[str]:
    if (cleaning := model.parameters.get("cleaning")) and model.findings.cleaned is None:
        yield f"{cleaning} cleaning has not run yet, and will remove rows"
    if model.parameters["only_new"]:
        yield "the result holds the added rows alone"
    if weight := model.parameters["weight_col"]:
        done = "added as a new column" if model.roles.weight_to_add else "scaled"
        yield f"the weights {weight!r} are {done}, to give each class its original total. Hand them to the learner"
    if model.search.own:
        yield from _thinned_levels(model)
        if model.parameters["constraints"]:
            yield "a new row that breaks a constraint becomes a copy of its base. --report or describe() counts those"
    yield from _get_run_warnings(model)


def _unchanged(model: Model) -> Iterator[str]:
    amounts, counts, strategy = model.amounts, model.classes.counts, model.parameters["sampling_strategy"]
    if not (amounts.added or amounts.removed or amounts.skipped) and min(counts) < max(counts):
        yield (
            f"sampling_strategy={strategy!r} changes no class."
            f" The smallest class has {min(counts) / max(counts):.3g} of the largest's rows, and 'auto' makes that 1"
        )


def _overshot(model: Model) -> Iterator[str]:
    """A percentage can do it unawares, where the classes were not far apart."""
    is_gain, largest = str(model.parameters["sampling_strategy"]).endswith("%"), max(model.classes.counts)
    if is_gain and any(model.amounts.rows_after(model.classes, cls) > largest for cls in model.amounts.added):
        yield "the gain makes a raised class larger than the largest was. Ask for less, or set max_ratio=1"


def _thinned_levels(model: Model) -> Iterator[str]:
    parameters = model.parameters
    causes = [] if NOMINAL_RULES[parameters["nominal_rule"]].keeps_shares else ["nominal_rule"]
    causes += ["variant"] * (parameters["variant"] != "regular") + ["cleaning"] * bool(parameters["cleaning"])
    if causes and model.roles.nominal:
        named = " and ".join(f"{name}={parameters[name]!r}" for name in causes)
        yield f"{named} can thin or erase levels, whose shares the defaults keep. --report or describe() shows which"


def _copies(model: Model) -> Iterator[str]:
    parameters = model.parameters
    if not NOMINAL_RULES[parameters["nominal_rule"]].keeps_combinations:
        return
    others = " or ".join(repr(name) for name, rule in NOMINAL_RULES.items() if not rule.keeps_combinations)
    if not model.roles.continuous:
        yield f"no feature is continuous, so the new rows are copies. nominal_rule={others} makes new combinations"
    elif parameters["rounding"] == "observed" and all(
        _possible_numbers(columns.values()) <= model.classes.counts[cls] for cls, columns in model.observed.items()
    ):
        yield "the numbers take so few values that most new rows will be copies. --report or describe() counts them"


def _possible_numbers(columns: Iterable[ObservedValues]) -> float:
    """How many different rows the continuous columns allow, given a base's levels."""
    free = (column for column in columns if not column.keeps_a_parents_value)
    return math.prod(float(len(column.values)) if column.is_discrete else math.inf for column in free)


def _interpolated_codes(model: Model) -> Iterator[str]:
    names = [
        feature.name
        for feature in model.roles.continuous
        if feature.name not in model.roles.declared and model.parameters["generator"] == "interpolation"
        if any(
            observed.is_whole
            and not (observed.keeps_a_parents_value and model.parameters["rounding"] == "observed")
            and (observed.looks_like_codes or may_name_a_code(feature.name))
            for observed in (columns[feature.slot] for columns in model.observed.values())
        )
    ]
    if names:
        more = f" and {len(names) - COLUMNS_NAMED:,} more" if len(names) > COLUMNS_NAMED else ""
        yield (
            f"interpolated as numbers, but may be codes: {', '.join(map(repr, names[:COLUMNS_NAMED]))}{more}."
            " List a code in categorical_features, and a true number in continuous_features"
        )
