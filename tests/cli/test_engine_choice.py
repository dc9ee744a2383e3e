"""Which engine the command takes, and what it shows on a terminal."""

import gzip
import io
import sys
import time

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from smote_enc_spark import EngineError, InvalidInputError, MissingDependencyError, progress
from smote_enc_spark.cli import engine_choice, terminal
from smote_enc_spark.cli.spark_job import SparkJob, _polled_tasks
from smote_enc_spark.engines.arrow import memory
from smote_enc_spark.errors import InvalidParameterError
from smote_enc_spark.progress import Phase
from tests.support.commands import BALANCED, contents, counts, get_error_message, job, printed, write_loans
from tests.support.faults import assert_contains, inject_at_phase

JOB = job("--input", "in.parquet", "--output", "out")


@pytest.fixture(autouse=True)
def loans(tmp_path, monkeypatch):
    """Write the inputs and hide any running session. A job that chooses Spark fails with `EngineError`."""

    def fail_to_start_spark(*_):
        raise EngineError("Spark was chosen")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(SparkSession, "getActiveSession", lambda: None)
    monkeypatch.setattr(SparkJob, "open", fail_to_start_spark)
    for name in engine_choice.SPARK_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    rows = pd.read_parquet(write_loans(tmp_path / "in.parquet"))
    rows.assign(tags=[[1]] * 60).to_parquet("nested.parquet")
    rows.assign(tags=[[1]] * 60).to_json("nested.jsonl", orient="records", lines=True)
    rows.to_orc("in.orc")
    return rows


def test_local_files_stay_in_this_process(tmp_path, capsys):
    assert "engine: arrow" in printed(JOB)
    assert_contains(capsys.readouterr().err, "in.parquet", "Arrow")
    assert counts(tmp_path / "out") == BALANCED
    assert "Model: logistic (sklearn)" in printed(["evaluate", *JOB[1:-2], "--model=logistic", "--folds=3"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--master=local[1]"], "--master"),
        (["--constraints=amount >= 0"], "--constraints"),
        (["--output-format=delta"], "Delta"),
        (["--output=hdfs:/out"], "--output"),
        (["--input=in.orc"], "ORC"),
        (["--input=nested.parquet"], "'tags'"),
        (["--input=nested.jsonl"], "'tags'"),
    ],
)
def test_what_needs_spark_goes_there_unless_arrow_is_asked_for(flags, cause, capsys):
    get_error_message([*JOB, *flags], EngineError)
    assert cause in capsys.readouterr().err
    assert_contains(get_error_message([*JOB, *flags, "--engine=arrow"], InvalidParameterError), cause, "--engine arrow")


@pytest.mark.parametrize("variable", engine_choice.SPARK_VARIABLES)
def test_where_spark_is_set_up_it_is_taken(variable, monkeypatch):
    monkeypatch.setenv(variable, "1")
    get_error_message(JOB, EngineError)
    assert "engine: arrow" in printed([*JOB, "--engine=arrow"])


@pytest.mark.parametrize("name", ["in.parquet", "in.csv.gz"])
def test_a_table_too_large_for_memory_goes_to_spark_or_is_refused_before_any_work(loans, tmp_path, monkeypatch, name):
    loans.to_csv("in.csv.gz", index=False)
    monkeypatch.setattr(memory, "machine_bytes", lambda: 10_000)
    inject_at_phase(monkeypatch, Phase.COUNT, lambda: pytest.fail("the fit started"))
    before = contents(tmp_path)
    get_error_message([*JOB, "--input", name], EngineError)
    monkeypatch.setitem(sys.modules, "pyspark", None)
    assert_contains(get_error_message([*JOB, "--input", name], MissingDependencyError), "GB", "pyspark")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("module", "argv", "values"),
    [
        ("pyspark", [*JOB, "--engine=spark"], ["--engine", "[spark]", "pyspark"]),
        ("matplotlib", [*JOB, "--report=r.html"], ["--report", "[report]", "matplotlib"]),
        ("scipy", ["evaluate", *JOB[1:-2]], ["[report]", "scipy"]),
        ("sklearn", [*JOB, "--variant=svm"], ["--variant", "[svm]", "scikit-learn"]),
    ],
)
def test_command_names_missing_extra(monkeypatch, module, argv, values):
    monkeypatch.setitem(sys.modules, module, None)
    assert_contains(get_error_message(argv, MissingDependencyError), *values)


def test_the_lineage_of_two_ids_is_written_and_reported(tmp_path):
    printed([*JOB, "--id-cols=id,city", "--lineage", "--report=r.html"])
    assert pq.read_table("out")["_base"][-1].as_py().keys() == {"id", "city"}
    assert counts(tmp_path / "out") == BALANCED


def test_the_128_bit_integers_of_polars_are_refused_by_name(loans):
    pl.DataFrame(loans).cast({"id": pl.Int128}).write_parquet("in.parquet")
    assert_contains(get_error_message(JOB, InvalidInputError), "'id'", 128)


def test_a_damaged_file_is_named(tmp_path):
    data = bytearray((tmp_path / "in.parquet").read_bytes())
    data[4:200] = b"\xff" * 196
    (tmp_path / "in.parquet").write_bytes(data)
    assert "in.parquet" in get_error_message(JOB, InvalidInputError)
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(b"id,y\n" + b"1,a\n" * 9999)[:-9])
    assert "cut.csv.gz" in get_error_message([*JOB, "--input=cut.csv.gz"], InvalidInputError)


def test_nanoseconds_are_read_unless_digits_would_be_lost(loans, tmp_path):
    times = pd.to_datetime(loans["id"] * 1000, unit="ns")
    loans.assign(at=times).to_parquet("in.parquet")
    printed(JOB)
    assert set(pq.read_table("out")["at"].to_pylist()) == set(times)
    loans.assign(at=times + pd.Timedelta(1)).to_parquet("in.parquet")
    assert "'at'" in get_error_message([*JOB, "--overwrite"], InvalidInputError)


def test_the_output_holds_no_trace_of_a_removed_row(loans, tmp_path):
    loans.assign(id=[f"secret{row}" for row in range(60)]).to_parquet("in.parquet")
    printed([*JOB, "--method=random-under"])
    stored = pq.read_table("out", read_dictionary=["id"])["id"]
    assert sum(len(chunk.dictionary) for chunk in stored.chunks) == len(stored) == 20


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_a_terminal_alone_gets_a_bar_which_is_cleared_before_the_next_line(loans, monkeypatch, stream):
    loans.to_parquet("in.parquet", row_group_size=15)
    monkeypatch.setattr(terminal, "SECONDS_BEFORE_A_BAR", 0)
    monkeypatch.setattr("sys.stderr", screen := stream())
    printed(JOB)
    assert ("] 50%" in screen.getvalue()) == (stream is Terminal)
    assert not [line for line in screen.getvalue().split("\n") if "%" in line.split(terminal.CLEAR_LINE)[-1]]
    assert progress.listener.get() is None


def test_sparks_tasks_are_reported(spark, tmp_path):
    seen = tmp_path / "seen"

    def wait_until_seen(task):
        for _ in range(600 * task):
            if not seen.exists():
                time.sleep(0.1)

    with _polled_tasks(spark, lambda *tasks: tasks == (1, 2) and seen.touch()):
        spark.sparkContext.parallelize([0, 1], 2).foreach(wait_until_seen)
    assert seen.exists()
