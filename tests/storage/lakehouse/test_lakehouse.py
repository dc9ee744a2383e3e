"""Reading and writing Delta, Iceberg and S3."""

import json

import pytest

from smote_enc_spark import EngineError, InputChangedError, OutputError, ResampleError
from smote_enc_spark.progress import Phase
from tests.storage.lakehouse.process import columns, run, run_without_fit, second_claim, sql
from tests.support.commands import BALANCED, job
from tests.support.faults import assert_contains

pytestmark = pytest.mark.slow
QUICK = ("--method", "random-over")


def test_a_delta_folder_is_read_at_one_version_while_rows_are_appended(lake, tmp_path):
    source, target = tmp_path / "in", tmp_path / "out"
    table = f"delta.`{source}`"
    lake(sql, f"CREATE TABLE {table} USING delta AS SELECT * FROM loans", f"DELETE FROM {table} WHERE id >= 55")
    append = {Phase.WRITE: f"INSERT INTO {table} SELECT * FROM loans"}
    argv = job("--input", source, "--output", target, "--output-format", "delta", "--partition-by", "y")
    lake(run, argv, during=append)
    assert lake.classes(table) == {"no": 95, "yes": 20}
    assert lake.classes(f"delta.`{target}`") == {"no": 45, "yes": 45}
    assert json.loads((target / "_resample.json").read_text())["input"]["version"] == 1
    assert (target / "y=yes").is_dir()

    assert "--overwrite" in lake(run, argv, OutputError)
    as_parquet = job("--input", source, "--output", target, "--overwrite")
    assert_contains(lake(run, as_parquet, OutputError), target, "--output-format delta")
    lake(run, [*argv, "--overwrite", "--lineage"])
    assert lake.classes(f"delta.`{target}`") == {"no": 95, "yes": 95}


def test_delta_takes_names_with_spaces_and_the_remains_of_a_killed_first_write(lake, tmp_path):
    (tmp_path / "in.csv").write_text("id,net pay,y\n" + "".join(f"{n},{n}.5,{'ab'[n < 4]}\n" for n in range(12)))
    (tmp_path / "out" / "_delta_log").mkdir(parents=True)
    (tmp_path / "out" / "part-0.parquet").write_text("cut short")
    argv = job("--input", tmp_path / "in.csv", "--output", tmp_path / "out", "--output-format", "delta")
    lake(run, argv)
    assert lake(sql, f"SELECT count(`net pay`) FROM delta.`{tmp_path / 'out'}`") == [(16,)]


@pytest.mark.parametrize(
    ("schema", "provider", "flags"), [("default", "delta", ["--output-format", "delta"]), ("ice.db", "iceberg", [])]
)
def test_catalog_tables_are_read_at_one_version_and_replaced_whole(lake, tmp_path, schema, provider, flags):
    source, target = f"{schema}.source", f"{schema}.target"
    lake(sql, f"CREATE TABLE {source} USING {provider} AS SELECT * FROM loans")
    argv = job("--input-table", source, "--output-table", target, "--partition-by", "city")
    lake(run, argv + flags, during={Phase.WRITE: f"INSERT INTO {source} SELECT * FROM loans"})
    assert lake.classes(target) == BALANCED
    assert ("Provider", provider) in [row[:2] for row in lake(sql, f"DESCRIBE EXTENDED {target}")]
    assert "--overwrite" in lake(run, argv, OutputError)
    assert source in lake(run, job("--input-table", source, "--output-table", source, "--overwrite"), OutputError)

    vanishing = f"{schema.replace('.', '_')}_vanishing"
    lake(sql, f"CREATE TABLE {vanishing} USING parquet AS SELECT * FROM loans")
    failing = job("--input-table", vanishing, "--output-table", target, "--overwrite")
    lake(run, failing, (EngineError, InputChangedError), during={Phase.WRITE: f"DROP TABLE {vanishing}"})
    assert lake.classes(target) == BALANCED

    lake(run, [*argv, "--overwrite"])
    assert lake.classes(target) == {"no": 100, "yes": 100}


@pytest.mark.classic
def test_a_folder_on_s3_is_written_once(lake, s3):
    lake(sql, "CREATE TABLE on_s3 USING csv OPTIONS (header true) LOCATION 's3a://lake/in' AS SELECT * FROM loans")
    argv = job("--input", "s3a://lake/in/*.csv", "--output", "s3a://lake/out", "--overwrite")
    lake(run, argv)
    assert lake.classes("parquet.`s3a://lake/out`") == BALANCED
    assert_contains(lake(run, argv, OutputError), "s3a://lake/out", "--output-format delta", "--output-table")
    nested = job("--input", "s3a://lake/out", "--output", "s3a://lake/x/../out/again")
    assert "s3a://lake/out/again" in lake(run, nested, OutputError)
    assert "s3a://lake/contested" in lake(second_claim, "s3a://lake/contested")

    lake(run, job("--input=s3a://lake/out", "--output=s3a://lake/delta", "--output-format=delta"))
    assert lake.classes("delta.`s3a://lake/delta`") == BALANCED


def test_text_and_delta_on_s3_are_read_and_delta_is_written_and_replaced(lake, s3, request):
    lake(
        sql,
        "CREATE TABLE texts USING csv OPTIONS (header true) PARTITIONED BY (city) LOCATION 's3a://lake/texts' "
        "AS SELECT * FROM loans",
        "CREATE TABLE packed USING json OPTIONS (compression 'gzip') LOCATION 's3a://lake/packed' "
        "AS SELECT * FROM loans",
    )
    argv = job(*QUICK, "--output", "s3a://lake/balanced", "--output-format", "delta")
    lake(run, [*argv, "--input", "s3a://lake/texts"])
    assert "--overwrite" in lake(run_without_fit, [*argv, "--input", "s3a://lake/texts"], OutputError)
    lake(run, [*argv, "--input", "s3a://lake/pack*/*.gz", "--overwrite"])
    assert lake.classes("delta.`s3a://lake/balanced`") == BALANCED
    assert "yes" in lake(run, job(*QUICK, "--input", "s3a://lake/balanced", "--dry-run"))
    onto_input = [*argv, "--input", "s3a://lake/x/../balanced/", "--overwrite"]
    assert "s3a://lake/balanced" in lake(run_without_fit, onto_input, OutputError)
    assert "s3a://lake/absent" in lake(run_without_fit, [*argv, "--input", "s3a://lake/absent"], ResampleError)
    onto_texts = job("--input-table=loans", "--output=s3a://lake/texts", "--output-format=delta", "--overwrite")
    assert "s3a://lake/texts" in lake(run_without_fit, onto_texts, OutputError)
    if request.config.getoption("--connect"):
        as_parquet = job("--input-table=loans", "--output=s3a://lake/plain")
        assert "--output-format delta" in lake(run_without_fit, as_parquet, OutputError)


def test_a_bare_path_is_on_the_default_file_system(lake, s3, request):
    lake(sql, "CREATE TABLE bare USING delta LOCATION 's3a://lake/bare/in' AS SELECT * FROM loans")
    lake(sql, "SET fs.defaultFS=s3a://lake")
    argv = job(*QUICK, "--input-table", "bare", "--output-format", "delta", "--overwrite")
    assert "s3a://lake/bare/in" in lake(run_without_fit, [*argv, "--output", "/bare/in"], OutputError)
    lake(run, [*argv, "--output", "/bare/out"])
    assert lake.classes("bare") == {"no": 50, "yes": 10}
    assert lake.classes("delta.`s3a://lake/bare/out`") == BALANCED
    if not request.config.getoption("--connect"):
        # No file can be made there on this machine, and one can in the bucket.
        lake(run, [*argv, "--output", "/bare/out", "--summary", "/dev/null/run.json"])
        assert '"added": 40' in lake(sql, "SELECT string(content) FROM binaryFile.`/dev/null/run.json`")[0][0]
        message = lake(run_without_fit, [*argv, "--output", "/bare/new", "--summary", "/bare/out"], OutputError)
        assert_contains(message, "--summary", "/bare/out")


def test_an_iceberg_input_has_todays_columns(lake):
    lake(sql, "CREATE TABLE ice.db.altered USING iceberg AS SELECT *, 'secret' AS ssn, 'secret' AS pin FROM loans")
    argv = job(*QUICK, "--input-table", "ice.db.altered", "--output-table", "ice.db.published", "--overwrite")
    lake(sql, "ALTER TABLE ice.db.altered DROP COLUMN pin", "ALTER TABLE ice.db.altered ADD COLUMN pin string")
    lake(run, argv)
    assert lake(sql, "SELECT count(pin) FROM ice.db.published") == [(0,)]

    lake(sql, "ALTER TABLE ice.db.altered DROP COLUMN ssn", "ALTER TABLE ice.db.altered RENAME COLUMN city TO town")
    lake(run, [*argv, "--categorical-features", "town"])
    assert lake(columns, "ice.db.published").keys() == {"id", "amount", "town", "y", "pin"}
    assert lake(sql, "SELECT count(town) FROM ice.db.published") == [(100,)]


def test_a_table_without_time_travel_is_read_but_not_overwritten(lake):
    """As on Databricks, under a row filter or a column mask."""
    lake(sql, "CREATE TABLE masked USING delta AS SELECT * FROM loans")
    history = "DESCRIBE HISTORY .*`masked`|`masked` VERSION AS OF"
    argv = job(*QUICK, "--input-table", "masked", "--output-table", "unmasked")
    lake(run, argv, refusing=history)
    assert lake.classes("unmasked") == BALANCED
    onto_it = job("--input-table", "loans", "--output-table", "masked", "--overwrite")
    assert "masked" in lake(run_without_fit, onto_it, OutputError, refusing=history)


def test_an_input_with_a_column_default_is_written_to_delta(lake, tmp_path):
    lake(
        sql,
        "CREATE TABLE defaults (id long, amount double DEFAULT 1.5, city string, y string) USING parquet",
        "INSERT INTO defaults SELECT * FROM loans",
    )
    for output in (["--output-table", "no_defaults"], ["--output", tmp_path / "out"]):
        lake(run, job(*QUICK, "--input-table", "defaults", "--output-format", "delta", *output))
    assert lake.classes("no_defaults") == lake.classes(f"delta.`{tmp_path / 'out'}`") == BALANCED
