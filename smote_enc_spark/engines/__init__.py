"""The implementations of `method.engine.Engine`."""

from smote_enc_spark.engines.arrow.engine import ArrowEngine
from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.method.engine import Engine, Rows


def open_engine(rows: Rows) -> Engine:
    """An engine for one call on this table. PySpark is imported only for a table that needs it."""
    if isinstance(rows, Pieces):
        return ArrowEngine(rows)
    from smote_enc_spark.engines.spark.engine import SparkEngine

    return SparkEngine(rows)
