"""What all samplers share: fitting, resampling, and the attributes that read from the fitted model."""

import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar, cast, overload

from numpy.typing import ArrayLike

from smote_enc_spark.engines import open_engine
from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.errors import InputChangedError, NotFittedError, ResampleWarning
from smote_enc_spark.frames import Input, take_input
from smote_enc_spark.frames.scikit_learn import ScikitLearnSampler
from smote_enc_spark.method import weights
from smote_enc_spark.method.classes import (
    Classes,
    Label,
    changed_input,
    count_classes,
    count_labels,
    refuse_synthetic_rows,
)
from smote_enc_spark.method.engine import Engine, Rows
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.roles import Roles, assign_roles
from smote_enc_spark.method.spaces import ClassSpace
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.notes import collect_warnings
from smote_enc_spark.parameters import Parameters
from smote_enc_spark.summary import Summary

Self = TypeVar("Self", bound="Sampler")
Table = TypeVar("Table")
Target = TypeVar("Target")
_lock = threading.Lock()


@dataclass(kw_only=True, eq=False)
class Sampler(Parameters, ScikitLearnSampler, ABC):
    """Each call works on its own copy of the parameters and its own engine, and ends by setting `model_`.

    So threads may share a sampler. Its attributes then describe one of their calls, whole.
    """

    title: ClassVar[str]
    adds_rows: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._releases: list[Callable[[], None]] = []
        self._fitted_input: object = None

    @cached_property
    def model_(self) -> Model:
        """The last fit, as an immutable record. Fitting assigns this attribute."""
        raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit or fit_resample first.")

    def fit(self: Self, df: Any, y: Any = None) -> Self:
        """Compute the statistics, and settle the plan and its cost. No row is made."""
        given = take_input(df, y)
        with self._engine(given.rows) as engine:
            model = self._fitted(engine, *self._validate(engine, given), with_checksum=True)
        self._keep(model, None, given)
        return self

    def resample(self, df: Table) -> Table:
        """The balanced table, from the last fit. `df` must hold the rows that were fitted, in any order."""
        with _lock:
            model, fitted_input = self.model_, self._fitted_input
        if model.classes.checksum is None and fitted_input is None:
            raise NotFittedError("The last fit has no checksum to verify the table by. Call fit, or fit_resample.")
        given = take_input(df)
        with self._engine(given.rows) as engine:
            _refuse_other_data(engine, model, fitted_input)
            balanced, with_findings = self._result(engine, model)
        with _lock:
            if self.model_.classes is model.classes:  # Another thread may have fitted since.
                self.model_ = with_findings
        return cast(Table, given.restore(balanced))

    @overload
    def fit_resample(self, df: Table) -> Table: ...
    @overload
    def fit_resample(self, df: Table, y: Target) -> tuple[Table, Target]: ...

    def fit_resample(self, df: Any, y: Any = None) -> Any:
        """The balanced table, of the kind that `df` is. With `y`, the features and labels, as in imbalanced-learn.

        A Spark result is lazy, and each action on it gives the same rows. In memory, the real rows come first.
        """
        given = take_input(df, y)
        with self._engine(given.rows) as engine:
            parameters, roles = self._validate(engine, given)
            # Only a later `resample` needs the checksum, which reads every column. It is deferred if the input is lazy.
            lazy_input = df if isinstance(df, Pieces) else engine.get_lazy_input()
            model = self._fitted(engine, parameters, roles, with_checksum=y is None and lazy_input is None)
            balanced, model = self._result(engine, model)
        self._keep(model, lazy_input, given)
        return given.restore(balanced)

    def verify_counts(self, written: Any) -> None:
        """Raise `InputChangedError` if the class counts of the saved result `written` differ from the summary's."""
        model, engine = self.model_, open_engine(take_input(written).rows)
        label = [column.name for column in engine.columns()].index(model.parameters["label_col"])
        counts, unlabelled, _ = count_labels(engine, label)
        only_new = model.parameters["only_new"]
        expected = {
            label: model.amounts.added.get(cls, 0) if only_new else model.rows_after(cls)
            for cls, label in enumerate(model.classes.labels)
        }
        for label in {**expected, **counts}:
            if counts.get(label, 0) != expected.get(label, 0):
                raise changed_input(f"class {label!r} of the result", expected.get(label, 0), counts.get(label, 0))
        if unlabelled != (kept := 0 if only_new else model.classes.unlabelled):
            raise changed_input("the unlabelled part of the result", kept, unlabelled)

    def correct_probabilities(self, probabilities: ArrayLike) -> Array:
        """Those of a model that learnt from the result, brought back to the classes' real rates.

        They have a column for each class, in the order of the sorted labels, as from scikit-learn's `predict_proba`.
        A model that learnt with `weight_col` needs no correction, so its probabilities come back as they are.
        """
        return weights.correct_probabilities(self.model_, probabilities)

    def unpersist(self) -> None:
        """Release what variants and cleaning have cached. Results stay valid, and search again when next used."""
        with _lock:
            releases, self._releases = self._releases, []
        for release in releases:
            release()

    @property
    def class_counts_(self) -> dict[Label, int]:
        """Rows in the input."""
        return self.model_.classes.by_label

    @property
    def sampling_strategy_(self) -> dict[Label, int]:
        """As in imbalanced-learn: the rows to add to each class, or under `RandomUnderSampler` to keep."""
        amounts, classes = self.model_.amounts, self.model_.classes
        kept = {cls: amounts.rows_after(classes, cls) for cls in amounts.removed}
        return {classes.labels[cls]: rows for cls, rows in (amounts.added if self.adds_rows else kept).items()}

    @property
    def median_std_(self) -> dict[Label, float]:
        """m, for each class to be raised."""
        return {label: space.median_std for label, space in self._spaces()}

    @property
    def encodings_(self) -> dict[Label, dict[str, dict[object, float]]]:
        """`[class][column][level]` is χ·m, for the levels that occur in the class."""
        return {
            label: {name: dict(levels) for name, levels in space.encodings.items()} for label, space in self._spaces()
        }

    @property
    def scales_(self) -> dict[Label, dict[str, float]]:
        """`[class][column]` is the factor by which a continuous column counts in the distance."""
        return {label: dict(space.scales) for label, space in self._spaces()}

    @property
    def summary_(self) -> Summary:
        """Counts before and after, roles, plan and cost. It prints as a table."""
        return Summary.of(self.title, self.model_)

    @abstractmethod
    def _fit(self, engine: Engine, classes: Classes, parameters: Mapping[str, Any]) -> Model: ...

    @abstractmethod
    def _resample(self, engine: Engine, model: Model) -> tuple[Rows, Model]: ...

    def _refuse_unusable(self, roles: Roles, parameters: Mapping[str, Any]) -> None:
        """Whatever shows before a row is read."""
        roles.lineage_to_add()  # It refuses a name that is taken.

    def _validate(self, engine: Engine, given: Input) -> tuple[Mapping[str, Any], Roles]:
        """Return a copy of the parameters and the column roles, checked without counting any rows."""
        own = self.get_params()
        parameters = type(self)(**{**own, **given.adjust(own)}).get_params()
        roles = assign_roles(engine.columns(), parameters, engine.vector_sizes)
        self._refuse_unusable(roles, parameters)
        return parameters, roles

    def _fitted(self, engine: Engine, parameters: Mapping[str, Any], roles: Roles, with_checksum: bool) -> Model:
        if self.adds_rows:
            refuse_synthetic_rows(engine, roles, "they would pass for real ones")
        return replace(self._fit(engine, count_classes(engine, roles, with_checksum), parameters), engine=engine.name)

    def _result(self, engine: Engine, model: Model) -> tuple[Rows, Model]:
        rows, model = self._resample(engine, model)
        return engine.add_change_assertion(weights.with_weights(engine, model, rows)), replace(
            model, engine=engine.name
        )

    def _keep(self, model: Model, fitted_input: object, given: Input) -> None:
        with _lock:
            self._describe_input(given.attributes)
            self.model_ = model
            self._fitted_input = fitted_input
        for message in collect_warnings(model):
            warnings.warn(message, ResampleWarning, stacklevel=3)

    @contextmanager
    def _engine(self, df: object) -> Iterator[Engine]:
        engine = open_engine(df)
        try:
            yield engine
        except BaseException as error:
            for release in engine.releases:
                release()
            if input_changed := InputChangedError.from_engine_error(error):
                raise input_changed from error
            raise
        with _lock:
            self._releases.extend(engine.releases)

    def _spaces(self) -> list[tuple[Label, ClassSpace]]:
        model = self.model_
        return [(model.classes.labels[cls], space) for cls, space in model.spaces.items()]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_releases": [], "_fitted_input": None}  # Both belong to their session.


def _refuse_other_data(engine: Engine, model: Model, fitted_input: object) -> None:
    classes, label = model.classes, model.roles.label
    if tuple(engine.columns()) == model.roles.columns:
        fitted = classes.checksum if fitted_input is None else count_labels(open_engine(fitted_input), label, True)[2]
        if count_labels(engine, label, with_checksum=True) == (classes.by_label, classes.unlabelled, fitted):
            return
    raise InputChangedError("The sampler was fitted on other rows or columns. Call fit_resample on these.")
