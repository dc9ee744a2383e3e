"""The public samplers."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from smote_enc_spark import pipeline
from smote_enc_spark.base import Sampler as Sampler
from smote_enc_spark.errors import InvalidParameterError, format_names
from smote_enc_spark.method.amounts import STRAY_ROWS, decide_additions, decide_removals
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.encoding import ByAssociation, ByMismatch, Encoding
from smote_enc_spark.method.engine import Engine, Rows
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.parts import Parts
from smote_enc_spark.method.planning import plan_searches
from smote_enc_spark.method.roles import Roles
from smote_enc_spark.options import with_parameter_help
from smote_enc_spark.parameters import EncParameters, SmoteParameters

PUBLISHED = {"scaling": "none", "nominal_rule": "vote", "rounding": "type"}
Self = TypeVar("Self", bound="SmoteSampler")


@dataclass(kw_only=True, eq=False)
class SmoteSampler(SmoteParameters, Sampler):
    """Runs `pipeline`, with an encoding of its own."""

    @classmethod
    def published(cls: type[Self], **parameters: Any) -> Self:
        """The method as its paper states it: `scaling="none"`, `nominal_rule="vote"` and `rounding="type"`."""
        return cls(**with_preset("The published method", PUBLISHED, parameters))

    @abstractmethod
    def _encoding(self, parameters: Mapping[str, Any]) -> Encoding: ...

    def _refuse_unusable(self, roles: Roles, parameters: Mapping[str, Any]) -> None:
        super()._refuse_unusable(roles, parameters)
        Parts(parameters).variant.refuse_if_unavailable()
        roles.refuse_unless_searchable()

    def _fit(self, engine: Engine, classes: Classes, parameters: Mapping[str, Any]) -> Model:
        return pipeline.fit(engine, classes, Parts(parameters), self._encoding(parameters))

    def _resample(self, engine: Engine, model: Model) -> tuple[Rows, Model]:
        parts = Parts(model.parameters)
        if model.engine != engine.name:  # A search plan is specific to the engine that made it.
            model = replace(model, search=plan_searches(engine, model, parts))
        return pipeline.resample(engine, model, parts)


@with_parameter_help
@dataclass(kw_only=True, eq=False)
class SMOTEENC(EncParameters, SmoteSampler):
    """SMOTE-ENC (Mukherjee and Khushi 2021): levels are as far apart as their associations with the class.

    >>> rows = [(1.0, "a", "rare"), (2.0, "b", "rare")] + [(float(x), "b", "common") for x in range(6)]
    >>> df = spark.createDataFrame(rows, "amount double, kind string, y string")
    >>> balanced = SMOTEENC(label_col="y").fit_resample(df)
    >>> sorted(map(tuple, balanced.groupBy("y").count().collect()))
    [('common', 6), ('rare', 6)]
    """

    title = "SMOTE-ENC"

    def _encoding(self, parameters: Mapping[str, Any]) -> Encoding:
        return ByAssociation(parameters["association"])


@with_parameter_help
@dataclass(kw_only=True, eq=False)
class SMOTENC(SmoteSampler):
    """SMOTE-NC (Chawla et al. 2002): any two different levels are m apart."""

    title = "SMOTE-NC"

    def _encoding(self, parameters: Mapping[str, Any]) -> Encoding:
        return ByMismatch()


@with_parameter_help
@dataclass(kw_only=True, eq=False)
class SMOTE(SMOTENC):
    """SMOTE (Chawla et al. 2002), for continuous features only."""

    title = "SMOTE"
    takes_levels = False

    def _refuse_unusable(self, roles: Roles, parameters: Mapping[str, Any]) -> None:
        super()._refuse_unusable(roles, parameters)
        if names := [feature.name for feature in roles.nominal]:
            raise InvalidParameterError(
                f"SMOTE takes continuous features only, and these are nominal: {format_names(names)}."
                " Use SMOTEENC (--method smote-enc), or list them in passthrough_cols."
            )


@with_parameter_help
@dataclass(kw_only=True, eq=False)
class RandomOverSampler(Sampler):
    """Copies rows, each as often as any other of its class, to within one."""

    title = "Random oversampling"

    def _fit(self, engine: Engine, classes: Classes, parameters: Mapping[str, Any]) -> Model:
        amounts = decide_additions(classes, parameters, k=STRAY_ROWS, least_rows=1)
        return Model.of(parameters, classes, amounts, {}, parameters["random_state"])

    def _resample(self, engine: Engine, model: Model) -> tuple[Rows, Model]:
        return pipeline.result(engine, model, engine.copied_rows(model) if model.amounts.added else None), model


@with_parameter_help
@dataclass(kw_only=True, eq=False)
class RandomUnderSampler(Sampler):
    """Removes rows at random, to exact counts."""

    title = "Random undersampling"
    adds_rows = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._refuse_only_new_with("RandomUnderSampler")

    def _fit(self, engine: Engine, classes: Classes, parameters: Mapping[str, Any]) -> Model:
        return Model.of(parameters, classes, decide_removals(classes, parameters), {}, parameters["random_state"])

    def _resample(self, engine: Engine, model: Model) -> tuple[Rows, Model]:
        return engine.with_real_rows(model, None), model


METHODS: dict[str, type[Sampler]] = {
    "smote-enc": SMOTEENC,
    "smote-nc": SMOTENC,
    "smote": SMOTE,
    "random-over": RandomOverSampler,
    "random-under": RandomUnderSampler,
}
PRESETS: dict[str, Mapping[str, Any]] = {
    "smote-enc-published": PUBLISHED,
    "smote-enc-crossover": {"generator": "crossover", "k_neighbors": 15, "sampling_strategy": "300%"},
}
"""The methods that are `SMOTEENC` with some parameters fixed."""


def method_name(sampler: Sampler) -> str | None:
    """None for a subclass from outside this package."""
    return next((name for name, kind in METHODS.items() if kind is type(sampler)), None)


def command_flags(sampler: Sampler) -> str:
    """Those by which `smote-enc resample` builds this sampler."""
    return " ".join([f"--method {method_name(sampler) or type(sampler).__name__}", *sampler.flags()])


def with_preset(name: str, preset: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    for parameter, fixed in preset.items():
        if parameters.get(parameter, fixed) != fixed:
            raise InvalidParameterError(
                f"{name} has {parameter}={fixed!r}, but got {parameters[parameter]!r}. Drop that, or use the plain"
                f" sampler and set {', '.join(f'`{key}`' for key in preset)} yourself."
            )
    return {**parameters, **preset}
