"""Each parameter once: its type, default, range and help. Flags, config keys and `help()` derive from these."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace

from smote_enc_spark.errors import InvalidParameterError
from smote_enc_spark.method.amounts import KEYWORDS, Strategy, read_strategy, strategy_as_text
from smote_enc_spark.method.cleanings import CLEANINGS
from smote_enc_spark.method.encoding import ASSOCIATIONS
from smote_enc_spark.method.generators import GENERATORS, NOMINAL_RULES
from smote_enc_spark.method.variants import VARIANTS
from smote_enc_spark.options import (
    COLUMN,
    COLUMNS,
    CONDITIONS,
    SHARE,
    SWITCH,
    Options,
    ValueType,
    choice,
    is_number,
    optional,
    parameter,
    require,
    whole_number,
)

STRATEGY = ValueType(
    f"{', '.join(map(repr, KEYWORDS))}, a ratio in (0, 1], a percentage such as '300%', a list of classes, or a mapping"
    " of class to rows (as a flag, a lone class that is a number takes a comma: '2,')",
    "STRATEGY",
    read_strategy,
    to_text=strategy_as_text,
)
METHOD_NAMES = ValueType(
    "a list of methods",
    "A,B",
    lambda value: COLUMNS.check(COLUMNS.from_text(value) if isinstance(value, str) else value),
)
FOLDS = replace(
    whole_number(3, 1000), advice=lambda _: "Use 3 or more: one to test on, one to tune on and one to train on."
)
POSITIVE = ValueType(
    "a positive number",
    "B",
    lambda value: require(is_number(value, numbers.Real) and 0 < value < float("inf"), value),
    float,
)
RATIO = ValueType(
    "a number of 1 or more",
    "RATIO",
    lambda value: float(require(is_number(value, numbers.Real) and 1 <= value < float("inf"), value)),
    float,
)
CORES = ValueType(
    "a number of cores, or -1 for all",
    "N",
    lambda value: require(is_number(value, numbers.Integral) and value != 0, value),
    int,
)


@dataclass(kw_only=True, eq=False)
class Parameters(Options):
    """What every sampler takes."""

    label_col: str = parameter(
        None,
        optional(COLUMN),
        "The class column: string, boolean or numeric. Required, unless y is passed.",
        ("target", "y"),
    )
    sampling_strategy: Strategy = parameter(  # noqa: RUF009
        "auto",
        STRATEGY,
        "How many rows each class ends with: auto, minority, a ratio to the largest class (0.5), a gain (300%),"
        " a list of classes (a,b) or row counts (a=100,b=200).",
    )
    max_ratio: float | None = parameter(
        None, optional(RATIO), "Afterwards cut any class with more than this many times the smallest's rows, at random."
    )
    random_state: int = parameter(0, whole_number(-(2**63), 2**63 - 1), "The seed.", ("seed",))
    feature_cols: Sequence[str] = parameter(
        (),
        COLUMNS,
        "If given, any other column without a declared role is passthrough.",
        ("include", "use", "predictor"),
    )
    categorical_features: Sequence[str] = parameter(
        (),
        COLUMNS,
        "Columns to treat as nominal, besides the usual ones.",
        ("categorical", "cat", "nominal", "discrete"),
    )
    continuous_features: Sequence[str] = parameter(
        (),
        COLUMNS,
        "Numeric columns to treat as continuous although they look like codes or ids.",
        ("continuous", "numeric", "numerical"),
    )
    id_cols: Sequence[str] = parameter((), COLUMNS, "Identifiers: no part of the distance, and null in new rows.")
    passthrough_cols: Sequence[str] = parameter(
        (),
        COLUMNS,
        "No part of the distance, and copied from the base row.",
        ("exclude", "excluded", "ignore", "ignored", "drop"),
    )
    skip_small_classes: bool = parameter(False, SWITCH, "Leave a class that is too small as it is, and go on.")
    lineage: bool = parameter(False, SWITCH, "Add _synthetic and _gap, and with id_cols also _base and _neighbor.")
    weight_col: str | None = parameter(
        None,
        optional(COLUMN),
        "A column of weights that gives each class its original total. It is added, or scaled if it exists.",
        ("sampleweight", "classweight"),
    )
    only_new: bool = parameter(False, SWITCH, "Give the new rows alone.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_ratio is not None:
            self._refuse_only_new_with("max_ratio")

    def _refuse_only_new_with(self, remover: str) -> None:
        if self.only_new:
            raise InvalidParameterError(
                f"{remover} removes real rows, which only_new could not show. Drop one of them."
            )


@dataclass(kw_only=True, eq=False)
class SmoteParameters(Parameters):
    """What the three SMOTE samplers take besides."""

    k_neighbors: int = parameter(5, whole_number(1, 1000), "Neighbours per row.")
    scaling: str = parameter(
        "standard",
        choice(["standard", "none"]),
        "For the distance, bring every continuous column to the spread m, or not.",
    )
    generator: str = parameter(
        "interpolation",
        choice(GENERATORS),
        "Continuous values on the way to a neighbour, or each the base's and one time in four a neighbour's.",
    )
    gap: str = parameter(
        "row", choice(GENERATORS["interpolation"]), "One random step per new row, or one per continuous column."
    )
    nominal_rule: str = parameter(
        "base",
        choice(NOMINAL_RULES),
        "Nominal values all from the base, which keeps each level's share; by the neighbours' vote, as in the paper;"
        " all from the nearer parent; or by crossover.",
    )
    rounding: str = parameter(
        "observed",
        choice(["observed", "type"]),
        "Round a new number to what the column's real values show that it can hold, or only to the column's type.",
    )
    constraints: Sequence[str] = parameter(
        (), CONDITIONS, "Conditions such as 'end >= start'. A new row that breaks one becomes a copy of its base."
    )
    search: str = parameter(
        "auto", choice(["auto", "broadcast", "partitioned"]), "The plan. It never changes an exact result."
    )
    min_recall: float = parameter(1.0, SHARE, "Below 1, the search may miss true neighbours down to this share.")
    variant: str = parameter("regular", choice(VARIANTS), "Which rows become bases.")
    m_neighbors: int = parameter(10, whole_number(1, 1000), "Neighbours by which the borderline variant judges a row.")
    cleaning: str | None = parameter(
        None, choice(CLEANINGS), "Afterwards remove rows, real ones too, that lie among other classes."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cleaning:
            self._refuse_only_new_with("`cleaning`")
        if (generator := GENERATORS[self.generator].get(self.gap)) is None:
            raise InvalidParameterError(
                f"generator={self.generator!r} has no gaps, so gap={self.gap!r} cannot apply. Drop it."
            )
        draws_more = {
            "generator": not generator.has_partner,
            "gap": not generator.has_one_gap,
            "nominal_rule": NOMINAL_RULES[self.nominal_rule].draws,
        }
        for name, is_random in draws_more.items():
            if is_random and not VARIANTS[self.variant].draws_gaps:
                raise InvalidParameterError(
                    f"variant={self.variant!r} draws no gaps and nothing else, so {name}={getattr(self, name)!r} cannot"
                    " apply. Drop one of them."
                )


@dataclass(kw_only=True, eq=False)
class EncParameters(SmoteParameters):
    """What SMOTE-ENC takes besides."""

    association: str = parameter(
        "chi",
        choice(ASSOCIATIONS),
        "A level's tie to the class: the paper's χ, weight of evidence, or Pearson's residual.",
    )


@dataclass(kw_only=True, eq=False)
class EvaluationOptions(Options):
    """What `evaluate` takes, besides a sampler's parameters."""

    methods: Sequence[str] | None = parameter(
        None,
        optional(METHOD_NAMES),
        "What to compare with no resampling: threshold, class-weights, any --method, or smote-enc with a variant,"
        " cleaning or association, as in smote-enc-adasyn. By default threshold, class-weights, random-over, smote-nc,"
        " smote-enc, smote-enc-published and smote-enc-crossover.",
    )
    model: str = parameter("forest", choice(["forest", "boosting", "logistic"]), "The classifier.")
    folds: int = parameter(5, FOLDS, "The number of folds.")
    group_col: str | None = parameter(None, optional(COLUMN), "Rows that share this column's value stay in one fold.")
    time_col: str | None = parameter(
        None,
        optional(COLUMN),
        "A date, timestamp or number. Each fold trains on the past and is scored on what follows.",
    )
    positive_class: object = parameter(
        None, ValueType("a class", "CLASS", lambda value: value), "The class to score. By default the smallest."
    )
    beta: float = parameter(1.0, POSITIVE, "How many times more recall counts than precision.")
    engine: str = parameter(
        "auto",
        choice(["auto", "sklearn", "arrow", "spark"]),
        "sklearn or arrow resamples and trains in this process, and spark on Spark. auto stays here while a fold fits.",
    )
    n_jobs: int = parameter(-1, CORES, "Cores for scikit-learn.")

    def __post_init__(self) -> None:
        if self.group_col is not None and self.time_col is not None:
            raise InvalidParameterError(
                "Folds go either by group_col or by time_col. Keep the one that the model will face."
            )
