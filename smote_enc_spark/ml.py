"""Resampling as a step of a `pyspark.ml` Pipeline, which only ever touches training rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pyspark import ml
from pyspark.ml.feature import RFormula, RFormulaModel, SQLTransformer
from pyspark.ml.param import Param, Params
from pyspark.ml.pipeline import PipelineSharedReadWrite, PipelineWriter
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.input import pin_input, trust_caches
from smote_enc_spark.engines.spark.probabilities import real_probability_stages
from smote_enc_spark.engines.spark.runtime import cached, is_connect
from smote_enc_spark.engines.spark.table.features import label_column
from smote_enc_spark.errors import (
    InvalidInputError,
    InvalidParameterError,
    format_names,
)
from smote_enc_spark.method.roles import DECLARED_ROLES
from smote_enc_spark.samplers import METHODS, Sampler, method_name
from smote_enc_spark.sql import QUOTED_NAME, columns_read, names_in, unquote_name
from smote_enc_spark.summary import Summary
from smote_enc_spark.version import FORMAT_VERSION

__all__ = ["Pipeline", "Resampler"]

# CrossValidator and TrainValidationSplit leave their random column, "<uid>_rand", in the training rows.
SPLIT_COLUMN = re.compile(r"\w+_[0-9a-f]{12}_rand")
# The format of release 0.1.0 lacks this parameter, and its Resamplers rounded to the type.
PARAMETERS_OF_0_1 = {"rounding": "type"}


class Resampler(Params, MLReadable["Resampler"], MLWritable):
    """A sampler as a stage of this module's `Pipeline`. Each of its parameters is a Param of the same name.

    It is no Transformer on purpose: a stock Pipeline would run one on validation rows too, and so rejects this.
    After `Pipeline.fit(df)`, `summary_` is its sampler's. A fit with other Params, as by a validator, works on a copy.
    """

    summary_: Summary

    def __init__(self, sampler: Sampler) -> None:
        super().__init__()
        if not isinstance(sampler, Sampler):
            raise InvalidParameterError(
                f"Resampler takes a sampler, such as SMOTEENC(label_col='y'), but got {sampler!r}."
            )
        if sampler.label_col is None:
            raise InvalidParameterError(
                "The sampler of a Resampler needs label_col, the column that holds the classes."
            )
        self._sampler_type = type(sampler)
        # Spark finds Params among the attributes. Deriving them keeps each parameter declared once.
        vars(self).update({name: Param(self, name, item.help) for name, item in sampler.parameters().items()})
        self._set(**sampler.get_params())

    def getSampler(self) -> Sampler:
        """A new, unfitted sampler with the Params' present values."""
        return self._sampler_type(**{param.name: value for param, value in self.extractParamMap().items()})

    def write(self) -> MLWriter:
        return _ResamplerWriter(self)

    @classmethod
    def read(cls) -> MLReader[Resampler]:
        return _ResamplerReader()


class Pipeline(ml.Pipeline):
    """A Pipeline that runs its `Resampler` stages while fitting, and returns a stock PipelineModel without them.

    A Resampler sees only the columns that later stages read or that its sampler names. So a fold column is no
    feature, and neither are the raw columns behind an assembled vector.

    If the last estimator is a classifier that gives probabilities, two stock stages follow it in the model. They add
    `real_probability`: the probabilities, corrected to the classes' rates before resampling.
    """

    @trust_caches()
    def _fit(self, dataset: DataFrame) -> ml.PipelineModel:
        stages: list[Any] = self.getStages()
        if bare := next((stage for stage in stages if isinstance(stage, Sampler)), None):
            raise InvalidParameterError(
                f"A sampler is no stage by itself. Wrap it: Resampler({type(bare).__name__}(…))."
            )
        last_estimator = max((i for i, stage in enumerate(stages) if isinstance(stage, ml.Estimator)), default=-1)
        if any(isinstance(stage, Resampler) for stage in stages[last_estimator + 1 :]):
            raise InvalidParameterError(
                "No estimator follows the Resampler, so nothing would learn from its rows. "
                "Put it before the classifier, or call the sampler's fit_resample to get the rows themselves."
            )
        if any(isinstance(stage, Resampler) for stage in stages):
            dataset = pin_input(dataset).frame  # Dropping a column first could change the rows of a split.
        fitted: list[ml.Transformer] = []
        real = None  # From the first Resampler on, the rows as they would be without any.
        with ExitStack() as held:
            for index, stage in enumerate(stages):
                if isinstance(stage, Resampler):
                    training, sampler = _needed_columns(dataset, stage.getSampler(), stages[index + 1 :])
                    _refuse_constraints_on_sources(sampler, stages[:index], stages[index + 1 :], training.columns)
                    dataset = held.enter_context(_resampled(training, sampler))
                    stage.summary_ = sampler.summary_
                    real = _of_remaining_classes(training if real is None else real, sampler)
                    continue
                (model,) = ml.Pipeline(stages=[stage]).fit(dataset).stages
                fitted.append(model)
                if index < last_estimator:
                    dataset, real = model.transform(dataset), None if real is None else model.transform(real)
                elif index == last_estimator and real is not None:
                    fitted += real_probability_stages(stage, model, real, dataset)
        return ml.PipelineModel(fitted)

    def write(self) -> MLWriter:
        return _PipelineWriter(self)

    @classmethod
    def read(cls) -> Any:
        return _PipelineReader()


def _needed_columns(training: DataFrame, sampler: Sampler, later: Sequence[Params]) -> tuple[DataFrame, Sampler]:
    """Without those that nothing reads; and the sampler, with a role for those that are no features."""
    columns = [name for name in training.columns if not SPLIT_COLUMN.fullmatch(name)]
    declared = _declared_columns(sampler)
    no_features = {value for stage in later for param, value in _values(stage).items() if param == "weightCol"}
    if all(map(_declares_its_inputs, later)):
        read = {name for name in columns if name in declared or any(_reads(stage, name) for stage in later)}
        no_features |= _constrained(sampler, columns) - read
        columns = [name for name in columns if name in read or name in no_features]
    if copied := [name for name in columns if name in no_features and name not in declared]:
        sampler = replace(sampler, passthrough_cols=[*sampler.passthrough_cols, *copied])
    return training.drop(*set(training.columns).difference(columns)), sampler


def _refuse_constraints_on_sources(
    sampler: Sampler, earlier: Sequence[Params], later: Sequence[Params], columns: Sequence[str]
) -> None:
    """A raw column would meet the constraint, while what an earlier stage made of it would not."""
    source_columns = [
        name
        for name in sorted(_constrained(sampler, columns))
        if any(_reads(stage, name) for stage in earlier if not isinstance(stage, Resampler))
        and not any(_reads(stage, name) for stage in later)
    ]
    if source_columns:
        raise InvalidParameterError(
            f"`constraints` read {format_names(source_columns)}, but the model receives only the output of an earlier"
            " stage for those columns. Put the Resampler before that stage."
        )


@contextmanager
def _resampled(training: DataFrame, sampler: Sampler) -> Iterator[DataFrame]:
    """The balanced training rows, cached meanwhile because estimators read their input many times."""
    if sampler.only_new:
        raise InvalidParameterError(
            "With only_new, the model would learn from no real row. Leave it out of a Resampler."
        )
    try:
        with cached(sampler.fit_resample(training)) as balanced:
            yield balanced
    finally:
        sampler.unpersist()


def _of_remaining_classes(rows: DataFrame, sampler: Sampler) -> DataFrame:
    """An indexer would refuse the label of a class that was cut to nothing."""
    gone = [item.label for item in sampler.summary_.classes if not item.after]
    return rows.where(~label_column(rows, sampler.label_col).among(gone)) if gone else rows


def _declared_columns(sampler: Sampler) -> set[str]:
    return {sampler.label_col, sampler.weight_col or sampler.label_col}.union(
        sampler.feature_cols, *(getattr(sampler, role) for role in DECLARED_ROLES)
    )


def _constrained(sampler: Sampler, columns: Sequence[str]) -> set[str]:
    return set(columns_read(sampler.get_params().get("constraints", ()), columns))


def _values(stage: Params) -> dict[str, Any]:
    return {param.name: value for param, value in stage.extractParamMap().items()}


def _declares_its_inputs(stage: Params) -> bool:
    if isinstance(stage, (RFormula, RFormulaModel)):  # "y ~ ." reads columns without naming them
        return not re.search(r"(?<!\w)\.(?!\w)", stage.getFormula())
    return isinstance(stage, (Resampler, SQLTransformer)) or any(
        stage.hasParam(name) for name in ("inputCol", "inputCols", "featuresCol")
    )


def _reads(stage: Params, column: str) -> bool:
    if isinstance(stage, Resampler):
        sampler = stage.getSampler()
        return column in _declared_columns(sampler) | _constrained(sampler, [column])
    return column.casefold() in {name.casefold() for name in _named_columns(stage)}


def _named_columns(stage: Params) -> Iterator[str]:
    for param, value in _values(stage).items():
        for text in map(str, value if isinstance(value, list) else [value]):
            if param.lower().endswith(("col", "cols")):
                yield text
                if outer := re.match(rf"{QUOTED_NAME}|[^.]+(?=\.)", text):  # "address.city" reads "address"
                    yield unquote_name(outer[0])
            elif param.lower().endswith(("statement", "formula")):
                yield from names_in(text)


def _storage_handle(io: MLWriter | MLReader[Any]) -> Any:
    """What Spark's persistence helpers take: the SparkContext up to 3.5, and since then the session."""
    return io.sc if io.sparkSession.version.startswith("3.") else io.sparkSession


class _Writer(MLWriter):
    def _handleOverwrite(self, path: str) -> None:
        """Spark's own clears the path through the JVM, which Spark Connect hides."""
        if is_connect(self.sparkSession):
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
        else:
            super()._handleOverwrite(path)


class _PipelineWriter(_Writer, PipelineWriter):
    pass


class _ResamplerWriter(_Writer):
    def __init__(self, resampler: Resampler) -> None:
        super().__init__()
        self.resampler = resampler

    def saveImpl(self, path: str) -> None:
        sampler = self.resampler.getSampler()
        if (method := method_name(sampler)) is None:
            raise InvalidParameterError(
                f"Only this package's own samplers can be saved, and {type(sampler).__name__} is none."
            )
        session = _storage_handle(self)
        metadata = {"method": method, "formatVersion": FORMAT_VERSION}
        DefaultParamsWriter.saveMetadata(self.resampler, path, session, metadata, sampler.get_params())


class _ResamplerReader(MLReader[Resampler]):
    def load(self, path: str) -> Resampler:
        session = _storage_handle(self)
        metadata = DefaultParamsReader.loadMetadata(path, session)
        if metadata.get("formatVersion", 0) > FORMAT_VERSION:
            raise InvalidInputError(
                f"The Resampler at {path} has format version {metadata['formatVersion']}, and this release reads"
                f" versions up to {FORMAT_VERSION}. Upgrade smote-enc-spark."
            )
        kind = METHODS[metadata["method"]]
        implied = {name: value for name, value in PARAMETERS_OF_0_1.items() if name in kind.parameters()}
        return Resampler(kind(**implied | metadata["paramMap"]))._resetUid(metadata["uid"])


class _PipelineReader(MLReader[Pipeline]):
    """Spark's own reader would return a stock Pipeline, whatever class was saved."""

    def load(self, path: str) -> Pipeline:
        session = _storage_handle(self)
        uid, stages = PipelineSharedReadWrite.load(DefaultParamsReader.loadMetadata(path, session), session, path)
        return Pipeline(stages=stages)._resetUid(uid)
