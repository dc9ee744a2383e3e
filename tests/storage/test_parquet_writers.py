"""A property test: whichever library writes a table, and with whichever options, both engines read its rows.

SMOTE_ENC_SEED_COUNT sets the number of seeds for each writer.
"""

import os
import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from tests.support.inputs import convert_table, count_rows, read_input, write_parquet

pytestmark = [pytest.mark.spark_itself, pytest.mark.classic]

SEED_COUNT = int(os.environ.get("SMOTE_ENC_SEED_COUNT", "3"))
READS_EMPTY_V2_PAGES = not pa.__version__.startswith("14.")
TEXTS = ["Zürich", "東京", "🙂", "ZÃ¼rich", "a b", "a+b", "a/b", "a=b", "a:b", "a%20b", "100%", "a#?*[b]", "a'\"\\b"]
PARTITION_VALUES = [
    (pa.string(), TEXTS),
    (pa.string(), TEXTS),
    (pa.int32(), [-1, 0, 7, 2024]),
    (pa.date32(), [date(1999, 12, 31), date(2024, 2, 29)]),
]
INTEGER_ENCODINGS, BINARY_ENCODINGS = ["DELTA_BINARY_PACKED"], ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]


def generate_time(rng):
    return datetime(1900, 1, 1) + timedelta(microseconds=rng.randrange(200 * 365 * 86400 * 10**6))


# Each column's type, its value generator, and the encodings besides PLAIN that pyarrow can write for it.
COLUMNS = {
    "small": (pa.int16(), lambda rng: rng.randrange(-(2**15), 2**15), INTEGER_ENCODINGS),
    "long": (pa.int64(), lambda rng: rng.randrange(-(2**63), 2**63), INTEGER_ENCODINGS),
    "float": (pa.float32(), lambda rng: rng.gauss(0, 1), ["BYTE_STREAM_SPLIT"]),
    "double": (pa.float64(), lambda rng: rng.choice([rng.gauss(0, 1), float("nan"), float("inf")]), []),
    "flag": (pa.bool_(), lambda rng: rng.random() < 0.5, ["RLE"]),
    "level": (pa.string(), lambda rng: rng.choice(["", *TEXTS]), BINARY_ENCODINGS),
    "text": (pa.string(), lambda rng: f"{rng.choice(TEXTS)}{rng.random()}", BINARY_ENCODINGS),
    "bytes": (pa.binary(), lambda rng: rng.randbytes(rng.randrange(4)), BINARY_ENCODINGS),
    "price": (pa.decimal128(9, 2), lambda rng: Decimal(rng.randrange(-(10**8), 10**8)).scaleb(-2), []),
    "total": (pa.decimal128(25, 4), lambda rng: Decimal(rng.randrange(-(10**24), 10**24)).scaleb(-4), []),
    "day": (pa.date32(), lambda rng: rng.choice([date.min, date.max, generate_time(rng).date()]), INTEGER_ENCODINGS),
    "local": (pa.timestamp("us"), generate_time, INTEGER_ENCODINGS),
    "instant": (pa.timestamp("us", "UTC"), lambda rng: generate_time(rng).replace(tzinfo=timezone.utc), []),
}


def generate_table(rng):
    """Return a table, and the names of its partition columns, which come last."""
    row_count, columns = rng.choice([40, 300, 2500]), {}
    for name in ["level", *rng.sample(sorted(COLUMNS), 7)]:
        column_type, generate_value, _ = COLUMNS[name]
        null_fraction = rng.choice([0, 0, 0.2, 0.2, 1])
        values = [None if rng.random() < null_fraction else generate_value(rng) for _ in range(row_count)]
        columns[name] = pa.array(values, column_type)
    partition_names = rng.sample(["city", "Größe", "key 2"], rng.choice([0, 1, 1, 2]))
    for name in partition_names:
        column_type, values = rng.choice(PARTITION_VALUES)
        values = [*rng.sample(values, 2), *[None] * rng.randrange(2)]
        if column_type == pa.string():
            values.append("Zürich")
        columns[name] = pa.array([rng.choice(values) for _ in range(row_count)], column_type)
    return pa.table(columns), partition_names


def write_with_pyarrow(spark, rng, table, partition_names, path):
    options = {
        "compression": rng.choice(["none", "snappy", "gzip", "zstd", "lz4"]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([256, 2**20]),
        "write_statistics": rng.random() < 0.7,
        "dictionary_pagesize_limit": rng.choice([128, 2**20]),
    }
    if rng.random() < 0.6:
        encodings = {name: rng.choice(["PLAIN", *COLUMNS[name][2]]) for name in table.schema.names if name in COLUMNS}
        options |= {"use_dictionary": False, "column_encoding": encodings}
    ds.write_dataset(
        table,
        path,
        format="parquet",
        file_options=ds.ParquetFileFormat().make_write_options(**options),
        partitioning=partition_names or None,
        partitioning_flavor="hive" if partition_names else None,
        max_rows_per_group=rng.choice([17, 1100, 10_000]),
    )


def write_with_spark(spark, rng, table, partition_names, path, version):
    pq.write_table(table, source_path := path.with_name("source.parquet"))
    df = spark.read.option("datetimeRebaseMode", "CORRECTED").parquet(str(source_path))
    options = {
        "compression": rng.choice(["none", "snappy", "gzip", "zstd", "lz4"]),
        "parquet.writer.version": version,
        "parquet.enable.dictionary": rng.random() < 0.5,
        "parquet.page.size": rng.choice([256, 2**20]),
        "parquet.block.size": rng.choice([4096, 2**27]),
        "maxRecordsPerFile": rng.choice([0, 200]),
    }
    if version == "v2" and not READS_EMPTY_V2_PAGES:  # pyarrow 14 cannot decompress a page of only nulls.
        options["compression"] = "none"
    if "day" in df.columns and spark.version.startswith("3."):  # By default it refuses to write dates before 1582.
        spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED")
    try:
        df.write.options(**options).parquet(str(path), partitionBy=partition_names)
    finally:
        if spark.version.startswith("3."):
            spark.conf.unset("spark.sql.parquet.datetimeRebaseModeInWrite")


def write_with_spark_v1(*arguments):
    write_with_spark(*arguments, "v1")


def write_with_spark_v2(*arguments):
    write_with_spark(*arguments, "v2")


def write_with_polars(spark, rng, table, partition_names, path):
    pytest.importorskip("polars", "1.5").from_arrow(table).write_parquet(
        path,
        compression=rng.choice(["uncompressed", "snappy", "gzip", "zstd", "lz4"]),
        statistics=rng.random() < 0.7,
        row_group_size=rng.choice([17, 1100, 10_000]),
        data_page_size=rng.choice([256, 2**20]),
        partition_by=partition_names or None,
    )


def write_with_duckdb(spark, rng, table, partition_names, path):
    options = [
        "format parquet",
        f"compression {rng.choice(['uncompressed', 'snappy', 'gzip', 'zstd', 'lz4_raw'])}",
        f"parquet_version {rng.choice(['v1', 'v2'])}",
        f"row_group_size {rng.choice([2048, 100_000])}",
    ]
    if partition_names:
        quoted_names = ", ".join(f'"{name}"' for name in partition_names)
        options += [f"partition_by ({quoted_names})", f"write_partition_columns {rng.random() < 0.3}"]
    with pytest.importorskip("duckdb").connect() as connection:
        connection.register("source", table)
        connection.execute(f"copy source to '{path}' ({', '.join(options)})")


WRITERS = [write_with_pyarrow, write_with_spark_v1, write_with_spark_v2, write_with_polars, write_with_duckdb]


@pytest.mark.parametrize("seed", range(SEED_COUNT))
@pytest.mark.parametrize("write_table", WRITERS)
def test_engines_read_written_rows(spark, tmp_path, write_table, seed):
    rng = random.Random(f"{write_table.__name__} {seed}")
    table, partition_names = generate_table(rng)
    write_table(spark, rng, table, partition_names, tmp_path / "table")
    expected_types, expected_rows = convert_table(table)
    for session in (None, spark):
        types, rows = read_input(session, tmp_path / "table")
        assert list(types.items()) == list(expected_types.items())
        assert count_rows(rows) == count_rows(expected_rows)


def test_engines_read_byte_stream_split_floats(spark, tmp_path):
    """DuckDB's format version 2 uses this encoding, which Spark's vectorized reader lacks."""
    write_parquet(tmp_path / "a.parquet", {"x": [0.5, 1.5]}, use_dictionary=False, use_byte_stream_split=True)
    for session in (None, spark):
        assert read_input(session, tmp_path)[1] == [(0.5,), (1.5,)]


def test_engines_read_uncompressed_v2_strings(spark, tmp_path):
    """Spark 4.1's vectorized reader misreads them."""
    df = spark.range(0, 50, 1, 1).selectExpr("if(id = 0, null, md5(string(id))) as text")
    df.write.option("parquet.writer.version", "v2").parquet(str(tmp_path / "table"), compression="none")
    for session in (None, spark):
        assert count_rows(read_input(session, tmp_path / "table")[1]) == count_rows(df.collect())
    assert spark.conf.get("spark.sql.parquet.enableVectorizedReader") == "true"
