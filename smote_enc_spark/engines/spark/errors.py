"""The exceptions that Spark raises, classic or Connect, and errors that are raised inside its queries."""

from contextlib import suppress

from pyspark.errors import PySparkException

from smote_enc_spark.errors import InputChangedError

SPARK_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
with suppress(ImportError):  # pyspark-client has no JVM, and so no py4j.
    from py4j.protocol import Py4JError

    SPARK_ERRORS += (Py4JError,)


def format_input_changed(message: str) -> str:
    """Return the text for `raise_error`. Spark wraps it in an exception of its own, so the text names the class."""
    return f"{InputChangedError.__name__}: {message}"
