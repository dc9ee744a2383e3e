"""The command in a Spark session that the caller owns."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import SparkSession

from smote_enc_spark.engines.spark.runtime import is_connect
from smote_enc_spark.progress import Phase
from tests.support.commands import job, printed, write_loans
from tests.support.faults import inject_at_phase

pytestmark = pytest.mark.spark_itself
TIMEOUT_SECONDS = 60
CALLER_PROPERTIES = {"spark.jobGroup.id": "caller-group", "spark.job.description": "caller-description"}


@pytest.fixture
def get_caller_state(spark):
    """Set the caller's tag, job group and description, and yield a function that reads them."""
    if is_connect(spark):
        spark.addTag("caller-tag")
        yield lambda: set(spark.getTags())
        spark.clearTags()
        return
    context = spark.sparkContext
    context.addJobTag("caller-tag")
    for key, value in CALLER_PROPERTIES.items():
        context.setLocalProperty(key, value)
    yield lambda: (context.getJobTags(), list(map(context.getLocalProperty, CALLER_PROPERTIES)))
    context.clearJobTags()
    for key in CALLER_PROPERTIES:
        context.setLocalProperty(key, None)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_process_running(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True


def run_blocking_job(spark, started_path, release_path):
    """Run one task, which appends its process id to `started_path` and returns once `release_path` exists."""

    def block(batches):
        with started_path.open("a") as stream:
            print(os.getpid(), file=stream)
        for _ in range(2 * TIMEOUT_SECONDS * 20):
            if not release_path.exists():
                time.sleep(0.05)
        yield from batches

    return len(spark.range(0, 1, 1, 1).mapInArrow(block, "id long").collect())


def test_interrupt_cancels_only_command_jobs_and_keeps_caller_state(spark, tmp_path, monkeypatch, get_caller_state):
    caller_started, command_started = tmp_path / "caller-started", tmp_path / "command-started"
    caller_release, command_release = tmp_path / "caller-release", tmp_path / "command-release"
    argv = job("--method=random-over", "--input", write_loans(tmp_path / "in.parquet"), "--output", tmp_path / "out")
    expected_state, futures = get_caller_state(), []

    def interrupt_when_both_jobs_run():
        wait_until(lambda: caller_started.exists() and command_started.exists())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def start_both_jobs():
        futures.append(executor.submit(run_blocking_job, spark, caller_started, caller_release))
        futures.append(executor.submit(interrupt_when_both_jobs_run))
        run_blocking_job(spark, command_started, command_release)

    inject_at_phase(monkeypatch, Phase.WRITE, start_both_jobs)
    with ThreadPoolExecutor(2) as executor:
        try:
            with pytest.raises(SystemExit) as stop:
                printed(argv)
            wait_until(lambda: not is_process_running(int(command_started.read_text())))
        finally:
            caller_release.touch()
            command_release.touch()
    assert stop.value.code == 130
    assert futures[0].result() == 1
    assert len(caller_started.read_text().split()) == 1  # The job was not submitted a second time.
    assert get_caller_state() == expected_state
    assert SparkSession.getActiveSession() is not None
