"""An action on a result returns the fitted rows or fails, whatever happens to the input after `fit_resample`."""

import os
import shutil
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

from smote_enc_spark import SMOTEENC, InputChangedError, RandomOverSampler, RandomUnderSampler
from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input import pin_input
from tests.support.faults import raises_with
from tests.support.services import refuse
from tests.support.tables import bag

pytestmark = pytest.mark.spark_itself


def write_file(path, offset=0.0):
    """Write 40 majority and 10 minority rows. The file's size does not depend on `offset`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({"x": [offset + index + 0.5 for index in range(50)], "y": [index < 10 for index in range(50)]})
    pq.write_table(table, path, compression="none", use_dictionary=False, write_statistics=False)
    return path


def resample(df, sampler_class=RandomOverSampler):
    return sampler_class(label_col="y").fit_resample(df)


def collect_rows(df):
    """Collect through a new query, which shares no executed plan with earlier actions."""
    return bag(df.select("*").collect())


def assert_fitted_rows_or_error(result, expected):
    """Without checkpoints, a source that cannot be pinned fails its checksum. Spark may report a deleted file."""
    try:
        actual = collect_rows(result)
    except SPARK_ERRORS as error:
        actual = str(error)
    assert actual == expected or InputChangedError.__name__ in actual or "PATH_NOT_FOUND" in actual


@pytest.fixture
def table_name(spark):
    name = f"changing_{uuid4().hex}"
    yield name
    spark.sql(f"DROP TABLE IF EXISTS {name}").collect()


def select_rows(spark, start):
    return spark.range(start, start + 50, 1, 1).selectExpr("id + 0.5D as x", "id % 5 = 0 as y", "int(id % 2) as part")


@pytest.mark.parametrize("partition_by", [None, "part"])
def test_result_keeps_fitted_rows_after_insert_into_table(spark, table_name, partition_by):
    select_rows(spark, 0).write.saveAsTable(table_name, partitionBy=partition_by)
    result = resample(spark.table(table_name), SMOTEENC)
    expected = collect_rows(result)
    select_rows(spark, 100).write.insertInto(table_name)
    assert expected.total() == 80
    assert collect_rows(result) == expected


def test_result_keeps_fitted_rows_or_fails_after_external_partition_is_dropped(spark, table_name, tmp_path):
    select_rows(spark, 0).write.saveAsTable(table_name, partitionBy="part", path=str(tmp_path / "table"))
    result = resample(spark.table(table_name).where("y or x > 20"), SMOTEENC)
    expected = collect_rows(result)
    spark.sql(f"ALTER TABLE {table_name} DROP PARTITION (part = 1)").collect()
    assert_fitted_rows_or_error(result, expected)


@pytest.mark.parametrize("statement", ["TRUNCATE TABLE {}", "INSERT OVERWRITE {} VALUES (1, true, 1)"])
@pytest.mark.parametrize("query", [False, True], ids=["table", "sql"])
def test_result_keeps_fitted_rows_or_fails_after_table_is_replaced(spark, table_name, statement, query):
    select_rows(spark, 0).write.saveAsTable(table_name)
    result = resample(spark.sql(f"SELECT * FROM {table_name}") if query else spark.table(table_name), SMOTEENC)
    expected = collect_rows(result)
    spark.sql(statement.format(table_name)).collect()
    assert_fitted_rows_or_error(result, expected)


@pytest.mark.classic
@pytest.mark.parametrize("cached", ["input", "result"])
def test_result_keeps_fitted_rows_after_append_invalidates_cache(spark, tmp_path, cached):
    df = spark.read.parquet(str(write_file(tmp_path / "a.parquet").parent))
    result = resample(df.cache() if cached == "input" else df, SMOTEENC)
    expected = collect_rows(result.cache() if cached == "result" else result)
    select_rows(spark, 100).drop("part").write.mode("append").parquet(str(tmp_path))
    assert collect_rows(result) == expected
    spark.catalog.clearCache()


@pytest.mark.parametrize("file_count", [2, 34], ids=["listed by file", "listed by directory"])
def test_result_skips_added_files_and_fails_on_replaced_file(spark, tmp_path, file_count):
    root = tmp_path / "in [%20] #1"
    paths = [write_file(root / f"part={index % 2}" / f"a {index}.parquet") for index in range(file_count)]
    result = resample(spark.read.parquet(str(root).replace("[", "\\[").replace("]", "\\]")), SMOTEENC)
    expected = collect_rows(result)
    assert expected.total() == 80 * file_count
    for directory in ("part=0", "part=7"):
        shutil.copy2(paths[0], write_file(root / directory / "added.parquet"))
    assert collect_rows(result) == expected
    write_file(paths[-1], offset=25)
    with raises_with(SPARK_ERRORS, InputChangedError.__name__):
        collect_rows(result)


@pytest.mark.parametrize("sampler_class", [SMOTEENC, RandomUnderSampler])
def test_every_action_fails_after_file_is_replaced_with_same_size_and_counts(spark, tmp_path, sampler_class):
    path = write_file(tmp_path / "in.parquet")
    df, sampler, size = spark.read.parquet(str(path)), sampler_class(label_col="y"), path.stat().st_size
    result = sampler.fit_resample(df)
    result.collect()
    assert write_file(path, offset=25).stat().st_size == size
    for action in (
        result.collect,
        result.first,
        result.where("y").count,
        lambda: result.write.parquet(str(tmp_path / "out")),
    ):
        with raises_with(SPARK_ERRORS, InputChangedError.__name__):
            action()
    with pytest.raises(InputChangedError):
        sampler.resample(df)


@pytest.mark.classic
@pytest.mark.parametrize("is_cached", [False, True])
def test_overwrite_of_input_table_is_rejected_before_any_file_is_deleted(spark, table_name, is_cached):
    select_rows(spark, 0).write.saveAsTable(table_name, partitionBy="part")
    df = spark.table(table_name)
    result = resample(df.cache() if is_cached else df)
    with pytest.raises(AnalysisException):
        result.write.insertInto(table_name, overwrite=True)
    with pytest.raises(AnalysisException):
        result.write.saveAsTable(table_name, mode="overwrite")
    df.unpersist()
    assert spark.table(table_name).count() == 50


@pytest.mark.classic
@pytest.mark.parametrize("is_cached", [False, True])
def test_result_ignores_replaced_file_of_excluded_partition(spark, tmp_path, is_cached):
    paths = [write_file(tmp_path / f"part={name}" / "a.parquet") for name in ("a%20b", "c", "d")]
    df = spark.read.parquet(str(tmp_path)).where("part != 'd' and x > 0")
    result = resample(pin_input(df.cache() if is_cached else df).frame)  # A Pipeline also pins twice.
    write_file(paths[-1], offset=25)
    assert result.count() == 160
    df.unpersist()


def test_pin_input_makes_no_checkpoint_for_empty_file(spark, tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "b.csv").write_text("1,true\n2,false\n")
    pinned = pin_input(spark.read.csv(str(tmp_path), "x int, y boolean"))
    assert (pinned.is_checkpoint, pinned.add_change_assertion(pinned.frame).count()) == (False, 2)


def test_result_keeps_schema_with_stored_metadata_column(spark, tmp_path):
    rows = select_rows(spark, 0).withColumn("_metadata", F.expr("named_struct('file_path', 'elsewhere')"))
    rows.withMetadata("x", {"comment": "kept"}).write.parquet(str(tmp_path / "in"))
    df = spark.read.parquet(str(tmp_path / "in")).where("x > 0").withColumn("required", F.lit(1))
    result = resample(df, SMOTEENC)
    assert (result.schema, result.count()) == (df.schema, 80)


@pytest.mark.classic
def test_random_rdd_is_computed_once(spark):
    read_count = spark.sparkContext.accumulator(0)
    numbers = spark.sparkContext.range(4000, numSlices=1).map(lambda number: read_count.add(1) or number)
    rdd = numbers.filter(lambda number: number < 100 or os.urandom(1)[0] < 128).map(lambda n: (n + 0.5, n < 100))
    result = resample(rdd.toDF("x double, y boolean"), SMOTEENC)
    assert len({count for _, count in result.groupBy("y").count().collect()}) == 1
    assert collect_rows(result) == collect_rows(result)
    assert read_count.value == 4000


@pytest.mark.parametrize(
    "sampler",
    [SMOTEENC(label_col="y"), SMOTEENC(label_col="y", search="partitioned"), RandomUnderSampler(label_col="y")],
    ids=["broadcast", "partitioned", "random"],
)
def test_current_timestamp_has_one_value_in_all_actions(spark, tmp_path, monkeypatch, sampler):
    df = spark.read.parquet(str(write_file(tmp_path / "in.parquet"))).withColumn("loaded_at", F.current_timestamp())
    monkeypatch.setattr(type(df), "localCheckpoint", refuse("localCheckpoint"), raising=False)
    result = sampler.fit_resample(df)
    rows = result.collect()
    assert len(rows) == (80 if sampler.adds_rows else 20)
    assert len({row.loaded_at for row in rows}) == 1
    assert (collect_rows(result), result.schema) == (bag(rows), df.schema)
