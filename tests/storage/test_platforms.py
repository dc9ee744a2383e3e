"""Stores, catalogs and sessions that lack something, each made to fail as it does on its platform."""

import errno
import os
import re
import signal
from pathlib import Path

import pytest
import yaml
from pyspark.errors import PySparkException

from smote_enc_spark import SMOTEENC, EngineError, OutputError, ResampleError, ResourceLimitError
from smote_enc_spark.samplers import Sampler
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.folders import ParquetFolder
from smote_enc_spark.storage.overlap import refuse_overlap
from smote_enc_spark.storage.server_store import ServerLocation
from smote_enc_spark.storage.source import Source
from tests.support.commands import BALANCED, contents, counts, get_error_message, job, printed, write_loans
from tests.support.faults import assert_contains
from tests.support.services import ROOT, refuse, refuse_statements

pytestmark = pytest.mark.spark_itself

JOB = job("--method", "random-over", "--input", "in.parquet")


@pytest.fixture
def loans(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_loans(tmp_path / "in.parquet")


def get_error_before_fit(argv, expected_class=OutputError):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sampler, "fit_resample", lambda *_: pytest.fail("The work began."))
        return get_error_message(argv, expected_class)


def overlap(output, source):
    try:
        refuse_overlap("It", ServerLocation(None, output), Source(None, "", "", (ServerLocation(None, source),)))
    except OutputError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("hdfs://nn:8020/x", "hdfs://NN/x"),
        ("webhdfs://nn:9870/x/", "hdfs://nn/y/../x"),
        ("s3://bucket/x", "s3a://bucket//x"),
        ("abfss://box@account.dfs.core.windows.net/x", "wasbs://box@account.blob.core.windows.net/x"),
        ("dbfs:/mnt/x", "/dbfs/mnt/x"),
        ("dbfs:/Volumes/a/b/c/x", "/Volumes/a/b/c/x"),
    ],
)
def test_two_spellings_of_an_address_are_one_place(one, other):
    assert overlap(one, other)
    assert "/below" in overlap(f"{other}/below", one)
    assert not overlap(f"{one}/../beside", other)


def test_one_path_on_two_hdfs_hosts_is_refused_and_in_two_buckets_is_not():
    assert_contains(overlap("hdfs://nameservice/x/out", "hdfs://nn1:8020/x"), "nameservice/x/out", "nn1:8020/x")
    assert not overlap("hdfs://nameservice/y", "hdfs://nn1:8020/x")
    assert not overlap("s3a://one/x", "s3a://other/x")


@pytest.mark.classic
def test_the_input_is_not_overwritten_through_a_mount(spark, loans, tmp_path):
    printed([*JOB, "--output", "data/first"])
    before = contents(tmp_path)
    spark.sql(f"SET `fs.viewfs.mounttable.mounts.link./mounted`=file://{tmp_path / 'data'}")
    argv = job("--input", "viewfs://mounts/mounted/first", "--output", "data/first", "--overwrite")
    assert_contains(get_error_before_fit(argv), tmp_path / "data" / "first", "part-")
    assert contents(tmp_path) == before


@pytest.fixture
def no_renames(monkeypatch):
    """As on gcsfuse."""

    def rename(path, target):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(Path, "rename", rename)
    monkeypatch.setattr(DiskLocation, "exchange", lambda *_: False)


@pytest.mark.usefixtures("no_renames")
def test_a_mount_that_cannot_rename_is_written_once(loans, tmp_path):
    printed([*JOB, "--output", "out"])
    assert counts(tmp_path / "out") == BALANCED
    before = contents(tmp_path)
    message = get_error_before_fit([*JOB, "--output", "out", "--overwrite"])
    assert_contains(message, tmp_path / "out", "--output-format delta")
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("no_renames")
def test_the_markers_of_a_failed_write_on_databricks_do_not_block_the_retry(loans, tmp_path):
    def fail_with_markers(folder, df):
        for name in ("_started_1", "_committed_1", "part-0.parquet"):
            (folder.location / name).write_text("")
        raise PySparkException("The cluster was lost.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ParquetFolder, "write", fail_with_markers)
        assert "cluster was lost" in get_error_message([*JOB, "--output", "out"], EngineError)
    assert not list((tmp_path / "out").iterdir())
    (tmp_path / "out" / "_started_2").touch()
    printed([*JOB, "--output", "out"])
    assert counts(tmp_path / "out") == BALANCED


def test_a_catalog_that_cannot_rename_gets_a_new_table_and_keeps_an_old_one(spark, loans, monkeypatch):
    """As Glue cannot."""
    refuse_statements(spark, monkeypatch, "RENAME TO")
    argv = [*JOB, "--output-table", "glued", "--partition-by", "city"]
    printed(argv)
    assert_contains(get_error_before_fit([*argv, "--overwrite"]), "default.glued", "RENAME TO")
    assert dict(spark.table("glued").groupBy("y").count().collect()) == BALANCED
    assert [row.tableName for row in spark.sql("SHOW TABLES LIKE 'glued*'").collect()] == ["glued"]


def test_a_server_that_does_not_share_the_folder_is_found_before_the_work(spark, loans, tmp_path, monkeypatch):
    monkeypatch.setattr("smote_enc_spark.storage.spark_parquet.is_connect", lambda _: True)
    monkeypatch.setattr(type(spark.read), "text", refuse("text"))
    assert str(tmp_path / "new" / "out") in get_error_before_fit([*JOB, "--output", "new/out"], ResampleError)
    assert list(tmp_path.iterdir()) == [loans]


def test_a_summary_that_cannot_be_written_is_found_before_the_work(loans):
    message = get_error_before_fit([*JOB, "--output=out", "--summary=in.parquet/a.json"])
    assert_contains(message, "--summary", loans / "a.json")


def test_a_subclass_of_the_session_is_taken_for_what_it_extends(spark, loans, tmp_path, monkeypatch):
    """As Dataproc's is."""
    monkeypatch.setattr(spark, "__class__", type("Session", (type(spark),), {"__module__": "google.cloud.dataproc"}))
    df = spark.range(30).selectExpr("double(id) as x", "id < 9 as y")
    assert SMOTEENC(label_col="y").fit_resample(df).count() == 42
    printed([*JOB, "--output", "out"])
    assert counts(tmp_path / "out") == BALANCED


def test_a_damaged_page_is_reported_with_its_file(loans):
    data = bytearray(loans.read_bytes())
    data[4:200] = b"\xff" * 196
    loans.write_bytes(data)
    assert f"file://{loans}" in get_error_message([*JOB, "--output", "out"], EngineError)


@pytest.mark.parametrize("rows", [1, 3_000_000], ids=["while Spark reads", "while Spark writes"])
def test_a_killed_worker_is_reported_with_its_likely_cause(spark, loans, monkeypatch, rows):
    def write(folder, df):
        spark.range(0, rows, 1, 1).mapInArrow(lambda _: os.kill(os.getpid(), signal.SIGKILL), "id long").collect()

    monkeypatch.setattr(ParquetFolder, "write", write)
    assert "spark.executor.memoryOverhead" in get_error_message([*JOB, "--output", "out"], ResourceLimitError)


def test_the_bundle_deploys_new_code_and_takes_several_id_columns():
    bundle = yaml.safe_load((ROOT / "conf" / "databricks.yml").read_text())
    assert bundle["artifacts"]["smote_enc_spark"]["dynamic_version"] is True
    page = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
    assert set(re.findall(r"BUNDLE_VAR_(\w+)=", page)) == set(bundle["variables"])
    assert not re.search(r"--var \w+=", page)  # It would split a list of columns at its commas.


def test_the_workflow_installs_the_conda_tool_that_ci_needs():
    steps = yaml.safe_load((ROOT / ".github" / "workflows" / "ci.yml").read_text())["jobs"]["check"]["steps"]
    order = [step.get("uses", step.get("run")).partition("@")[0] for step in steps]
    assert order.index("mamba-org/setup-micromamba") < order.index(".ci/run")


def test_workflow_actions_are_built_for_node_24():
    min_major_versions = {"checkout": 5, "setup-python": 6, "setup-java": 5, "setup-micromamba": 3, "cache": 5}
    workflow = (ROOT / ".github" / "workflows" / "ci.yml").read_text()
    major_versions = {name: int(version) for name, version in re.findall(r"uses: \S+/(\S+)@v(\d+)", workflow)}
    assert major_versions.keys() == min_major_versions.keys()
    assert [name for name, version in major_versions.items() if version < min_major_versions[name]] == []
