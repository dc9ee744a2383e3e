"""Small tables for the samplers' tests, and ways to look at results."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Row

MESSY_SCHEMA = "id long, x double, `a.b` int, kind string, flag boolean, note binary, y string"
ARROW_TYPES = {"long": "int64", "int": "int32", "boolean": "bool", "date": "date32"}
MESSY_COUNTS = {"big": 150, "mid": 60, "few": 24}


def messy_rows():
    """Three overlapping classes, with missing values, rows equal but for their id, and unlabelled rows."""
    rng = np.random.default_rng(0)
    rows = []
    for shift, (label, count) in enumerate(MESSY_COUNTS.items()):
        for i in range(count):
            x = None if i % 11 == 3 else float(rng.normal(shift))
            kind = None if i % 7 == 2 else str(rng.choice(list("abcd")))
            values = (0.5, 1, "a", True) if i % 3 == 0 and i < 24 else (x, int(rng.integers(9)), kind, bool(i % 2))
            rows.append((*values, bytearray([i % 2]), label))
    rows += [(1.0, 1, "a", True, None, label) for label in (None, "", "  ")]
    return [(i, *row) for i, row in enumerate(rows)]


def clouds(counts, width=3, apart=1.0, seed=0):
    """Float64 points without ties, and their classes 0, 1, …."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(counts)), counts)
    return rng.normal(size=(len(labels), width)) + apart * labels[:, None], labels


def frame(spark, rows, schema):
    """Held in the JVM, since each scan of a Python list starts Python tasks."""
    return spark.createDataFrame(rows, schema).coalesce(1).localCheckpoint()


def arrow_table(rows, schema):
    """`schema` is written as for Spark."""
    names, types = zip(*(field.strip().rsplit(" ", 1) for field in schema.split(",")), strict=True)
    columns = [
        pa.array(values, ARROW_TYPES.get(type, type))
        for values, type in zip(zip(*rows, strict=True), types, strict=True)
    ]
    return pa.table(columns, [name.strip("`") for name in names])


def cloud_table(points, labels):
    return pa.table(
        {"id": np.arange(len(labels)), **{f"x{at}": values for at, values in enumerate(points.T)}, "y": labels}
    )


def collected(table):
    """The rows of either engine's table, as Spark gives them."""
    if not isinstance(table, pa.Table):
        return table.collect()
    return [Row(**row) for row in table.to_pylist()]


def cloud_frame(spark, points, labels):
    rows = [(i, *point, label) for i, (point, label) in enumerate(zip(points.tolist(), labels.tolist(), strict=True))]
    return frame(spark, rows, f"id long, {', '.join(f'x{i} double' for i in range(points.shape[1]))}, y int")


def new_rows(sampler, df):
    return [row for row in collected(sampler.fit_resample(df)) if row._synthetic]


def uses(rows):
    return Counter(row._base for row in rows)


def partners(rows):
    found = defaultdict(set)
    for row in rows:
        found[row._base].add(row._neighbor)
    return dict(found)


def bag(rows):
    """Rows as a multiset in which NaN equals NaN and −0.0 differs from 0.0."""
    return Counter(map(repr, rows))


def cached_rdds(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


def saved_rows(folder):
    """A Parquet folder's types, and its rows in an order of their own, with floats as their bits."""
    table = pq.read_table(folder, coerce_int96_timestamp_unit="us")
    columns = [column.combine_chunks() for column in table.columns]
    # Spark stores a zoned timestamp in a type that has no zone.
    columns = [one.cast(pa.timestamp("us")) if pa.types.is_timestamp(one.type) else one for one in columns]
    bits = {pa.float32(): pa.int32(), pa.float64(): pa.int64()}
    plain = pa.table([one.view(bits.get(one.type, one.type)) for one in columns], list(map(str, range(len(columns)))))
    types = [(name, one.type) for name, one in zip(table.column_names, columns, strict=True)]
    return types, plain.sort_by([(name, "ascending") for name in plain.column_names])
