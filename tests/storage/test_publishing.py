"""An output is replaced whole or not at all."""

import pyarrow as pa
import pytest

from smote_enc_spark.engines.arrow.pieces import Piece, Pieces
from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.errors import OutputError
from smote_enc_spark.storage.arrow_parquet import ArrowWriter
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.folders import StagedFolder
from smote_enc_spark.storage.publishing import open_output
from smote_enc_spark.storage.spark_parquet import SparkWriter
from smote_enc_spark.storage.stores import HadoopLocation
from tests.support.commands import contents
from tests.support.faults import raises_with
from tests.support.tables import collected


@pytest.fixture(
    params=[
        "arrow",
        "arrow without exchange",
        pytest.param("spark", marks=pytest.mark.spark_itself),
        pytest.param("spark without exchange", marks=pytest.mark.spark_itself),
        pytest.param("spark through hadoop", marks=[pytest.mark.classic, pytest.mark.spark_itself]),
    ]
)
def output(request, spark, tmp_path, monkeypatch):
    """Makes outputs to one folder. Hadoop's client on the local disk takes the path that HDFS takes."""
    if "without exchange" in request.param:
        monkeypatch.setattr(DiskLocation, "exchange", lambda *_: False)
    path = tmp_path / "out [1]"
    location = HadoopLocation.of(spark, f"file://{path}") if "hadoop" in request.param else DiskLocation(path)
    return lambda: StagedFolder(ArrowWriter() if "arrow" in request.param else SparkWriter(spark), location, True)


def write(output, df):
    if isinstance(getattr(output, "writer", None), ArrowWriter):  # Its rows too are made only as they are written.
        df = Pieces(
            pa.schema({"id": pa.int64()}), [Piece(1, lambda _, df=df: {0: pa.array([row.id for row in df.collect()])})]
        )
    output.write(df)


def written(output):
    rows = output.read().collect()
    return sorted(row.id for row in (collected(rows) if isinstance(rows, pa.Table) else rows))


def publish(output, df):
    with output.claimed():
        write(output, df)
        output.publish("{}")
    return written(output)


def failing(spark):
    return spark.range(0, 10, 1, 2).selectExpr("if(id < 9, id, raise_error('disk full')) AS id")


def test_a_failed_write_leaves_the_old_output_and_the_next_replaces_it(spark, tmp_path, output):
    publish(output(), spark.range(2))
    before = contents(tmp_path)
    with raises_with(SPARK_ERRORS, "disk full"):
        publish(output(), failing(spark))
    assert {name: data for name, data in contents(tmp_path).items() if name.startswith("out")} == before
    assert publish(output(), spark.range(5, 8)) == [5, 6, 7]
    assert [path.name for path in tmp_path.iterdir()] == ["out [1]"]


def test_of_two_runs_only_one_publishes(spark, output):
    first, second = output(), output()
    with first.claimed():
        write(first, spark.range(2))
        if isinstance(first.location, DiskLocation):
            with raises_with(OutputError, first.workspace):
                publish(second, spark.range(5, 8))
            first.publish("{}")
            assert written(first) == [0, 1]
        else:
            publish(second, spark.range(5, 8))
            with raises_with(OutputError, first.location):
                first.publish("{}")
            assert written(second) == [5, 6, 7]


@pytest.mark.spark_itself
def test_a_plain_table_survives_a_failed_overwrite(spark):
    def table():
        return open_output(spark, None, "default.Published", None, [], overwrite=True)

    publish(table(), spark.range(2))
    with raises_with(SPARK_ERRORS, "disk full"):
        publish(table(), failing(spark))
    assert spark.table("published").count() == 2
    assert publish(table(), spark.range(5, 8)) == [5, 6, 7]
    assert [row.tableName for row in spark.sql("SHOW TABLES LIKE 'published*'").collect()] == ["published"]


@pytest.mark.spark_itself
def test_a_plain_table_keeps_its_design_when_its_columns_change(spark):
    spark.sql(
        "CREATE TABLE designed (id long COMMENT 'the key', gone int, n int DEFAULT 7, part string) USING csv "
        "OPTIONS (sep ', ', header true) PARTITIONED BY (part) CLUSTERED BY (id) SORTED BY (n) INTO 2 BUCKETS "
        r"COMMENT 'it\'s C:\\' TBLPROPERTIES (team = 'risk')"
    )

    def design():
        rows = spark.sql("DESCRIBE EXTENDED designed").collect()
        return {tuple(row) for row in rows if row[0] not in ("Created Time", "Statistics", "gone", "new")}

    before = design()
    df = spark.range(3).selectExpr("id", "1 as n", "true as new", "string(id) as part")
    assert publish(open_output(spark, None, "designed", None, [], overwrite=True), df) == [0, 1, 2]
    assert spark.table("designed").columns == df.columns
    assert design() == before
