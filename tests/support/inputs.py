"""Input files read by either engine, as rows that can be compared."""

from collections import Counter
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from smote_enc_spark.engines.arrow.column_types import describe
from smote_enc_spark.sql import backticked
from smote_enc_spark.storage.arrow_reading import read_local
from smote_enc_spark.storage.reading import read_path
from smote_enc_spark.storage.text.options import TextOptions

ENGINES = ["arrow", pytest.param("spark", marks=pytest.mark.spark_itself)]


def write_parquet(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def convert_table(table):
    """Return the Spark SQL types and the rows of an Arrow table. Instants become microseconds since the epoch."""
    types = {field.name: describe(field).type_name for field in table.schema}
    columns = [
        table[name].cast(pa.timestamp("us", "UTC")).cast(pa.int64()) if type_name == "timestamp" else table[name]
        for name, type_name in types.items()
    ]
    return types, list(zip(*(column.to_pylist() for column in columns), strict=True))


def convert_dataframe(df):
    """Like `convert_table`, for a Spark DataFrame."""
    types = dict(df.dtypes)
    templates = {"timestamp": "unix_micros({})"}
    rows = df.selectExpr(*(templates.get(types[name], "{}").format(backticked(name)) for name in types)).collect()
    return types, [tuple(bytes(value) if isinstance(value, bytearray) else value for value in row) for row in rows]


def read_input(spark, path, format=None):
    """Return the types and the rows of `path`, read by `spark`, or by the Arrow engine if that is None."""
    if spark is None:
        return convert_table(read_local(str(path), format, TextOptions()).df.collect())
    with ExitStack() as resources:
        return convert_dataframe(read_path(spark, str(path), format, TextOptions(), resources).df)


def count_rows(rows):
    """Return `rows` as a multiset in which NaN equals NaN, and 1 differs from 1.0."""
    return Counter(repr(tuple(row)) for row in rows)
