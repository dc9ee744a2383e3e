"""The job as a process of its own: killed, installed, and submitted."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.event_log import logging_to
from smote_enc_spark.progress import Phase
from tests.support.commands import BALANCED, contents, counts, job, printed, write_loans
from tests.support.faults import assert_contains
from tests.support.services import (
    QUICK_SPARK,
    ROOT,
    SPARK_SUBMIT,
    conf_flags,
    connect_server,
    lakehouse_options,
    process_group,
    unavailable,
)

pytestmark = pytest.mark.slow

JOB = job("--input", "in.parquet", "--output", "out", "--overwrite")
QUICK = conf_flags(QUICK_SPARK, "--spark-conf")


@pytest.fixture(autouse=True)
def _in_a_folder_with_loans(tmp_path, monkeypatch):
    write_loans(tmp_path / "in.parquet")
    monkeypatch.chdir(tmp_path)


def execute(*command, **variables):
    """The status and both streams, without the Spark settings of the tests' own process."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PYSPARK", "SPARK_"))}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with process_group(command, env=inherited | variables, **pipes) as process:
        out, err = process.communicate(timeout=600)
    return process.returncode, out, err


def succeed(*command, **variables):
    status, out, err = execute(*command, **variables)
    assert status == 0, out + err
    return out, err


@pytest.mark.parametrize(
    "moment", [Phase.WRITE.name, "amid the write", Phase.VERIFY.name, Phase.COMMIT.name, "between two renames"]
)
@pytest.mark.parametrize("engine", ["arrow", "spark"])
def test_after_kill_9_the_old_output_is_whole_and_the_same_command_succeeds(spark, tmp_path, moment, engine):
    flags = [*JOB, "--engine", engine]
    printed([*flags, "--method", "random-over", "--sampling-strategy", "0.5"])
    old = contents(tmp_path / "out")
    status, _, err = execute(
        sys.executable, Path(__file__).with_name("killed_run.py"), moment, *flags, *QUICK * (engine == "spark")
    )
    assert status == -signal.SIGKILL, err
    assert contents(tmp_path / (".out.resample/previous" if moment == "between two renames" else "out")) == old
    printed(flags)
    assert counts(tmp_path / "out") == BALANCED
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.parquet", "out"]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_leaves_early_does_not_fail_the_run(tmp_path, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "smote_enc_spark.cli", *JOB, "--engine", "arrow", "--summary", "summary.json"]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with os.fdopen(writer, "w") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=pipe, env=environment).returncode == 0
    assert counts(tmp_path / "out") == BALANCED
    assert json.loads((tmp_path / "summary.json").read_text())["output"].endswith("out")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_for_the_progress_does_not_fail_the_run(tmp_path):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "smote_enc_spark.cli", *JOB, "--engine", "arrow"]
        assert subprocess.run(command, stdout=subprocess.DEVNULL, stderr=full).returncode == 0
    assert counts(tmp_path / "out") == BALANCED


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the package as it is now, with its wheel in dist."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "smote_enc_spark", folder / "smote_enc_spark", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        succeed(*git, *step)
    succeed(sys.executable, "-m", "build", "--wheel", folder)
    return folder


def environment(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


def lend_libraries(folder):
    """Adds this environment's libraries, as a cluster would provide them, but not its link to the checkout."""
    next(folder.glob("lib/*/site-packages")).joinpath("lent.pth").write_text(sysconfig.get_path("purelib"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_command_runs_quietly_without_pyspark_or_java(repository, tmp_path, origin):
    python, command = environment(tmp_path / "env"), tmp_path / "env" / "bin" / "smote-enc"
    package = next(repository.glob("dist/*.whl")) if origin == "wheel" else f"git+file://{repository}"
    succeed(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", package)
    assert execute(python, "-c", "import pyspark")[0] == 1
    pd.read_parquet("in.parquet").to_csv("in.csv.gz", index=False)
    out, err = succeed(command, *job("--input=in.csv.gz", "--output=from_csv"), PATH="", JAVA_HOME="")
    assert counts(tmp_path / "from_csv") == BALANCED
    status, _, refused = execute(command, *JOB, "--constraints", "amount > 0")
    assert (status, len(refused.splitlines())) == (1, 1), refused
    assert_contains(refused, "--constraints", "pip install")
    assert str(tmp_path / "from_csv") in out
    assert all(line.startswith("[0") for line in err.splitlines()), err


def test_the_job_runs_on_a_cluster_with_the_package_only_in_py_files(repository, tmp_path):
    python = environment(tmp_path / "env")
    lend_libraries(tmp_path / "env")
    assert execute(python, "-c", "import smote_enc_spark")[0] == 1
    archive = shutil.make_archive("smote_enc_spark", "zip", repository, "smote_enc_spark")
    home = shutil.copytree(Path(SPARK_SUBMIT).parents[1], tmp_path / "spark", copy_function=os.symlink)
    succeed(
        *(SPARK_SUBMIT, "--master", "local-cluster[2,1,1024]", "--py-files", archive, *conf_flags(QUICK_SPARK)),
        *(ROOT / "jobs" / "resample.py", *JOB[1:]),
        PYSPARK_PYTHON=str(python),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=str(home),  # The workers keep their files under it.
    )
    assert counts(tmp_path / "out") == BALANCED


@pytest.mark.parametrize("submitted", [False, True])
def test_the_users_spark_options_win_over_the_local_defaults(tmp_path, submitted):
    (tmp_path / "events").mkdir()
    options = {**QUICK_SPARK, **logging_to(tmp_path / "events"), "spark.sql.ui.explainMode": "cost"}
    submit = (SPARK_SUBMIT, "--master", "local[1]", *conf_flags(options), ROOT / "jobs" / "resample.py", *JOB[1:])
    direct = (sys.executable, "-m", "smote_enc_spark.cli", *JOB, *conf_flags(options, "--spark-conf"))
    succeed(*(submit if submitted else direct), "--dry-run", PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    events = next((tmp_path / "events").glob("local-*")).read_text()
    assert '"spark.sql.ui.explainMode":"cost"' in events
    assert '"spark.python.sql.dataFrameDebugging.enabled":"false"' in events


def test_a_refusal_is_one_line_and_a_failing_status():
    status, out, err = execute(sys.executable, "-m", "smote_enc_spark.cli", *JOB, *QUICK, "--quiet", "--label-col=yy")
    assert (status, out, len(err.splitlines())) == (2, "", 1), err
    assert "'yy'" in err


@pytest.mark.parametrize("start", ["arrow", "spark", "spark-submit"])
def test_ctrl_c_during_the_write_is_one_line_and_leaves_the_old_output(spark, tmp_path, start):
    submitted = start == "spark-submit"
    printed([*JOB, "--method", "random-over"])
    old = contents(tmp_path / "out")
    script = (Path(__file__).with_name("killed_run.py"), "Ctrl-C amid the write", *JOB, "--quiet")
    quiet = ("--driver-java-options", f"-Dlog4j2.configurationFile={ROOT / 'conf' / 'log4j2.properties'}")
    submit = (SPARK_SUBMIT, "--master", "local[2]", *conf_flags(QUICK_SPARK), *quiet, *script)
    status, out, err = execute(
        *(submit if submitted else (sys.executable, *script, *QUICK * (start == "spark"))),
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
    )
    lines = [line for line in (out + err).splitlines() if not line.startswith("WARNING: Using incubator")]
    assert status == 130
    if submitted:  # Its JVM relays our output and ends meanwhile, so it may lose the line or add its own.
        assert not [line for line in lines if "py4j" in line or "Traceback" in line or ".py:" in line]
    else:
        assert [line.partition(": ")[0] for line in lines] == ["smote-enc"]
    assert contents(tmp_path / "out") == old


def test_the_command_runs_on_the_client_that_has_no_jvm(tmp_path):
    command = ROOT / ".venv-client" / "bin" / "smote-enc"
    if not command.exists():
        unavailable("pyspark-client is not here; `.ci/run install` fetches it")
    assert execute(command.with_name("python"), "-c", "import py4j")[0] == 1
    assert "--master sc://HOST" in execute(command, *JOB, "--engine=spark")[2]
    with connect_server(QUICK_SPARK, tmp_path) as address:
        succeed(command, *JOB, "--master", address)
    assert counts(tmp_path / "out") == BALANCED


def test_spark_submit_overwrites_a_partitioned_delta_table_twice_and_it_keeps_its_design(shared, tmp_path):
    options = lakehouse_options(tmp_path) | {"spark.sql.catalogImplementation": "hive"}
    submit = (SPARK_SUBMIT, "--master", "local[2]", *conf_flags(options))
    variables = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    script = Path(__file__).with_name("claims_tables.py")
    succeed(*submit, script, shared / "data" / "vehicle_fraud.csv.gz", **variables)
    before = json.loads((tmp_path / "state.json").read_text())
    flags = ("--input-table=claims", "--output-table=balanced", "--label-col=FraudFound", "--id-cols=PolicyNumber")
    for _ in range(2):
        succeed(*submit, ROOT / "jobs" / "resample.py", *flags, "--overwrite", **variables)
    succeed(*submit, script, **variables)
    after = json.loads((tmp_path / "state.json").read_text())
    assert after["design"] == before["design"]
    assert after["classes"] == {"No": 14_497, "Yes": 14_497}
    assert after["version"] == before["version"] + 2


def test_a_partitioned_hive_table_is_overwritten_under_the_commands_own_catalog(tmp_path):
    spark_sql = (
        Path(SPARK_SUBMIT).with_name("spark-sql"),
        "--master",
        "local[1]",
        *conf_flags(QUICK_SPARK),
        "-S",
        "-e",
    )
    variables = {
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    succeed(*spark_sql, "CREATE TABLE t (id long, y string) PARTITIONED BY (city string) STORED AS ORC", **variables)
    flags = job("--input", "in.parquet", "--output-table", "t", "--overwrite", "--method", "random-over")
    succeed(sys.executable, "-m", "smote_enc_spark.cli", *flags, *QUICK)
    out, _ = succeed(
        *spark_sql, "SELECT 'rows', count(amount) FROM t; DESCRIBE EXTENDED t; SHOW PARTITIONS t", **variables
    )
    assert all(text in out for text in ("rows\t100", "OrcSerde", "city=c"))


def test_without_java_the_command_says_how_to_get_it(tmp_path):
    status, _, err = execute(
        sys.executable, "-m", "smote_enc_spark.cli", *JOB, "--engine=spark", JAVA_HOME=str(tmp_path)
    )
    assert status == 1
    assert_contains(err, tmp_path / "bin" / "java", "JAVA_HOME", "17")
