"""Runs in a second process, whose one Spark has Delta Lake, Iceberg and S3 for all of the tests."""

from functools import partial

import pytest
from pyspark.sql import SparkSession

from smote_enc_spark.errors import InputChangedError, OutputError
from smote_enc_spark.progress import Phase
from smote_enc_spark.samplers import Sampler
from smote_enc_spark.storage.publishing import open_output, refuse_fleeting_table
from tests.storage.lakehouse.hooks import Hook, install_hooks
from tests.support.commands import get_error_message, printed
from tests.support.faults import inject_at_phase
from tests.support.services import refuse_statements, serverless_session

# Another writer's session. It has its own catalog instances, so its commits are invisible to this session's caches.
other_sessions = []


def start(options, address):
    if address:
        serverless_session(address, pytest.MonkeyPatch())
        other_session = SparkSession.builder.remote(address).create()
    else:
        spark = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
        spark.sparkContext.setLogLevel("OFF")
        other_session = spark.newSession()
    # In Iceberg 1.10, a second initialization of the catalog's tables keeps the SQLite file locked.
    for option in ("cache-enabled", "jdbc.init-catalog-tables"):
        other_session.sql(f"SET `spark.sql.catalog.ice.{option}`=false").collect()
    other_sessions.append(other_session)


def sql(*statements):
    return [[tuple(row) for row in SparkSession.active().sql(text).collect()] for text in statements][-1]


def error_of(statement):
    try:
        sql(statement)
    except Exception as error:
        return str(error)
    return ""


def columns(table):
    """Each column's type, whether it is nullable, and its comment."""
    schema = SparkSession.active().table(table).schema
    return {
        field.name: (field.dataType.simpleString(), field.nullable, field.metadata.get("comment")) for field in schema
    }


def detail(table):
    return SparkSession.active().sql(f"DESCRIBE DETAIL {table}").first().asDict()


def read_history(table):
    """Return the operation and userMetadata of each commit of a Delta table, newest first."""
    commits = SparkSession.active().sql(f"DESCRIBE HISTORY {table}").collect()
    return [(commit.operation, commit.userMetadata) for commit in commits]


def run(argv, expected_error=None, *, during=None, hooks=(), refusing=None, miscounting=False, read_only=False):
    """Run the command and return its output or, if it must fail with the class `expected_error`, its error message.

    `during` maps a `Phase` to SQL that runs when it starts, and `hooks` are installed at `Phase.WRITE` and must all
    fire. `refusing` is a pattern of statements that fail. With `miscounting` the check raises InputChangedError,
    and with `read_only` any call of a DataFrame writer fails the test.
    """
    spark, pending_hooks = SparkSession.active(), list(hooks)

    def enable_hooks():
        nonlocal pending_hooks
        pending_hooks = install_hooks(spark, other_sessions[0], patch, hooks)

    def verify_and_fail(sampler, written, verify=Sampler.verify_counts):
        verify(sampler, written)
        raise InputChangedError("injected-miscount")

    with pytest.MonkeyPatch.context() as patch:
        for phase, statement in (during or {}).items():
            inject_at_phase(patch, phase, partial(sql, statement))
        inject_at_phase(patch, Phase.WRITE, enable_hooks)
        write_detectors = install_hooks(spark, other_sessions[0], patch, [Hook(r"writer\.")] if read_only else [])
        if refusing:
            refuse_statements(spark, patch, refusing)
        if miscounting:
            patch.setattr(Sampler, "verify_counts", verify_and_fail)
        text = _run_command(argv, expected_error)
    assert not pending_hooks
    assert write_detectors or not read_only, "The command called a DataFrame writer."
    return text


def _run_command(argv, expected_error):
    if expected_error not in (None, KeyboardInterrupt):
        return get_error_message(argv, expected_error)
    try:
        output = printed(argv)
    except SystemExit as stop:
        if expected_error and stop.code == 130:
            return ""
        raise AssertionError(f"Exit status {stop.code}: {stop.__cause__!r}") from stop
    assert expected_error is None, output
    return output


def run_without_fit(argv, expected_error, refusing=None):
    """Return the error message of a run that must fail before it reads the rows."""

    def fail(*_):
        raise AssertionError("fit_resample was called.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sampler, "fit_resample", fail)
        return run(argv, expected_error, refusing=refusing)


def is_fleeting(table):
    try:
        refuse_fleeting_table(SparkSession.active(), table)
    except OutputError:
        return True
    return False


def second_claim(path):
    """What a run is told while another holds the folder."""
    first, second = (open_output(SparkSession.active(), path, None, None, [], overwrite=True) for _ in range(2))
    with first.claimed():
        try:
            with second.claimed():
                return "both hold it"
        except OutputError as error:
            return str(error)
