"""Rewrites the library's messages for the command line, where parameters are flags."""

import re

from smote_enc_spark.cli.arguments import PARAMETERS
from smote_enc_spark.options import flag_of
from smote_enc_spark.parameters import EvaluationOptions

PARAMETER_NAMES = frozenset([*PARAMETERS, *EvaluationOptions.parameters()])
# Quoted values are matched first, so that a column named 'id_cols' is left unchanged.
TOKEN = re.compile(
    r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|`(?P<backticked>\w+)`"
    r"|(?<![^\s(])(?P<bare>[a-z]+(?:_[a-z]+)+(?=[.,;:)]*(?:\s|$))|\w+(?==))"
)


def replace_parameters_with_flags(message: str) -> str:
    """Replace each parameter name in `message` with its flag.

    A name is recognized if it contains an underscore (id_cols), is in backticks (`lineage`) or has a value (folds=5).
    """

    def replace_token(token: re.Match[str]) -> str:
        name = token["backticked"] or token["bare"]
        return flag_of(name) if name in PARAMETER_NAMES else token[0]

    return TOKEN.sub(replace_token, message)
