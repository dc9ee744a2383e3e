"""The ways of handling imbalance that an evaluation can compare."""

from collections.abc import Collection, Sequence
from typing import Any

from smote_enc_spark.errors import InvalidParameterError, suggest
from smote_enc_spark.method.cleanings import CLEANINGS
from smote_enc_spark.method.encoding import ASSOCIATIONS
from smote_enc_spark.method.generators import NOMINAL_RULES
from smote_enc_spark.method.variants import VARIANTS
from smote_enc_spark.samplers import METHODS, PRESETS, SMOTEENC, RandomUnderSampler, Sampler

BASELINE, THRESHOLD, WEIGHTS = WITHOUT_RESAMPLING = ("none", "threshold", "class-weights")
DEFAULT_METHODS = (*WITHOUT_RESAMPLING, "random-over", "smote-nc", "smote-enc", *PRESETS)

# "smote-enc-<value>" is SMOTE-ENC with one parameter changed.
_CHANGES: dict[str, Collection[str | None]] = {
    "nominal_rule": NOMINAL_RULES,
    "variant": VARIANTS,
    "cleaning": CLEANINGS,
    "association": ASSOCIATIONS,
}


# With these changed, a preset would no longer be the method that it is named for.
_NOT_FOR_PRESETS = {*_CHANGES, "generator", "gap", "scaling", "rounding"}


def _samplers() -> dict[str, tuple[type[Sampler], dict[str, Any]]]:
    changed = {
        f"smote-enc-{value}": (SMOTEENC, {parameter: value})
        for parameter, values in _CHANGES.items()
        for value in values
        if value != SMOTEENC.parameters()[parameter].default
    }
    presets = {name: (SMOTEENC, dict(preset)) for name, preset in PRESETS.items()}
    return {**{name: (kind, {}) for name, kind in METHODS.items()}, **changed, **presets}


def choose_methods(names: Sequence[str] | None, template: Sampler) -> dict[str, Sampler | None]:
    """Each method's sampler, if it has one. The baseline is always there, since every verdict rests on it."""
    if names is None:
        names = [*DEFAULT_METHODS, *(name for name, kind in METHODS.items() if kind is type(template))]
    known = [*WITHOUT_RESAMPLING, *_samplers()]
    for name in names:
        if name not in known:
            raise InvalidParameterError(f"There is no method {name!r} to evaluate. {suggest(name, known)}")
    return {name: _sampler(name, template) if name in _samplers() else None for name in (BASELINE, *names)}


def _sampler(name: str, template: Sampler) -> Sampler:
    kind, changes = _samplers()[name]
    shared = {key: value for key, value in template.get_params().items() if key in kind.parameters()}
    if issubclass(kind, RandomUnderSampler) != isinstance(template, RandomUnderSampler):
        del shared["sampling_strategy"]  # amounts to add say nothing about amounts to remove
    shared["only_new"] = False  # A model learns from all rows.
    if name in PRESETS:
        shared = {key: value for key, value in shared.items() if key not in _NOT_FOR_PRESETS}
    return kind(**(shared | changes))
