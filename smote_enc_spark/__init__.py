"""SMOTE-ENC and its family on Apache Spark."""

import sys

# A zip on --py-files bypasses pip's version check. This must precede every import of the package's modules.
if sys.version_info < (3, 10):  # noqa: UP036
    raise ImportError(
        f"smote_enc_spark requires Python 3.10 or later, but {sys.executable} is Python "
        f"{sys.version_info[0]}.{sys.version_info[1]}. Set PYSPARK_PYTHON to a later interpreter, on the driver and "
        "on the executors."
    )

from smote_enc_spark.errors import (
    EngineError,
    InputChangedError,
    InvalidInputError,
    InvalidParameterError,
    MissingDependencyError,
    NotFittedError,
    OutputError,
    ResampleError,
    ResampleWarning,
    ResourceLimitError,
)
from smote_enc_spark.samplers import SMOTE, SMOTEENC, SMOTENC, RandomOverSampler, RandomUnderSampler
from smote_enc_spark.version import __version__

__all__ = [
    "SMOTE",
    "SMOTEENC",
    "SMOTENC",
    "EngineError",
    "InputChangedError",
    "InvalidInputError",
    "InvalidParameterError",
    "MissingDependencyError",
    "NotFittedError",
    "OutputError",
    "RandomOverSampler",
    "RandomUnderSampler",
    "ResampleError",
    "ResampleWarning",
    "ResourceLimitError",
    "__version__",
]
