"""What both subcommands start from: the sampler and the input."""

import logging
from argparse import Namespace

from smote_enc_spark.errors import InvalidParameterError
from smote_enc_spark.frames.tables import with_nominal
from smote_enc_spark.method.roles import DECLARED_ROLES
from smote_enc_spark.options import flag_of
from smote_enc_spark.samplers import METHODS, PRESETS, SMOTEENC, Sampler, with_preset
from smote_enc_spark.storage.source import Source
from smote_enc_spark.storage.text.options import TextOptions

log = logging.getLogger("smote_enc_spark")


def build_sampler(args: Namespace) -> Sampler:
    """The sampler that the settings describe. This needs no Spark, so a slip is reported at once."""
    if bool(args.input) == bool(args.input_table):
        raise InvalidParameterError("Name one input: --input PATH or --input-table NAME.")
    if "label_col" not in args.parameters:
        raise InvalidParameterError("Name the column that holds the classes: --label-col NAME.")
    if args.method in PRESETS:
        return SMOTEENC(**with_preset(f"--method {args.method}", PRESETS[args.method], args.parameters))
    method = METHODS[args.method]
    for name in args.parameters.keys() - method.parameters().keys():
        others = " or ".join(key for key, other in METHODS.items() if name in other.parameters())
        raise InvalidParameterError(
            f"{flag_of(name)} does not apply to --method {args.method}. Drop it, or use {others}."
        )
    return method(**args.parameters)


def with_stored_roles(sampler: Sampler, source: Source) -> Sampler:
    """With the row index and the categoricals that pandas may have stored in the input."""
    declared = _declared(sampler, "label_col", "weight_col", "feature_cols", *DECLARED_ROLES)
    parameters = sampler.get_params()
    if index := [name for name in source.index_cols if name.casefold() not in declared]:
        log.info("%s is a stored row index, so it is no feature", ", ".join(index))
        role = "passthrough_cols" if sampler.id_cols else "id_cols"
        parameters[role] = [*parameters[role], *index]
    return type(sampler)(**parameters | with_nominal(parameters, list(source.nominal_cols)))


def text_options(sampler: Sampler, args: Namespace) -> TextOptions:
    return TextOptions(
        header=not args.no_header,
        delimiter=args.delimiter,
        encoding=args.encoding,
        skip_rows=args.skip_rows,
        date_format=args.date_format,
        decimal_mark={"point": ".", "comma": ","}.get(args.decimal_mark),
        label=sampler.label_col.casefold(),
        verbatim=_declared(sampler, "categorical_features", "id_cols", "passthrough_cols"),
        only_features=_declared(sampler, "feature_cols", "continuous_features", "weight_col", "label_col")
        if sampler.feature_cols
        else None,
    )


def _declared(sampler: Sampler, *roles: str) -> frozenset[str]:
    values = [sampler.get_params().get(role) or () for role in roles]
    return frozenset(name.casefold() for value in values for name in ([value] if isinstance(value, str) else value))
