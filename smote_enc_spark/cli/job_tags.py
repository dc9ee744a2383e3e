"""Tagging the command's Spark jobs, so that Ctrl-C cancels no other job of a shared session."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from pyspark.sql import SparkSession

from smote_enc_spark.engines.spark.runtime import is_connect
from smote_enc_spark.storage.failures import outside_errors
from smote_enc_spark.storage.signals import defer_interrupt


@contextmanager
def tag_jobs(spark: SparkSession) -> Iterator[Callable[[], object]]:
    """Tag the jobs that this thread starts in the block, and yield a function that cancels them from any thread."""
    tag = f"smote-enc-{uuid4().hex}"
    if is_connect(spark):
        spark.addTag(tag)
        try:
            yield lambda: spark.interruptTag(tag)
        finally:
            spark.removeTag(tag)
    else:
        with _preserve_jvm_thread_state(spark):
            spark.sparkContext.addJobTag(tag)
            yield lambda: spark.sparkContext.cancelJobsWithTag(tag)


@contextmanager
def protect_jvm_calls(spark: SparkSession) -> Iterator[None]:
    """Defer Ctrl-C until the current call to the JVM has returned, which cancelling its jobs hastens.

    If `KeyboardInterrupt` is raised inside a call, py4j 0.10.9.9 closes the connections of all threads, and each then
    repeats its pending call. The caller's running jobs would be submitted a second time.
    """
    session: Any = spark
    client = session.sparkContext._gateway._gateway_client
    send_command = client.send_command
    client.send_command = defer_interrupt()(send_command)
    try:
        yield
    finally:
        client.send_command = send_command


@contextmanager
def _preserve_jvm_thread_state(spark: SparkSession) -> Iterator[None]:
    """Restore the job tags, job group, description and active session, which are thread-local in the JVM.

    A second Ctrl-C closes this thread's py4j connection, and the next call runs on a new JVM thread without them.
    """
    session: Any = spark
    context = session.sparkContext._jsc.sc()
    local_properties = context.getLocalProperties().clone()
    session_tags = set() if spark.version.startswith("3.") else spark.getTags()
    try:
        yield
    finally:
        with suppress(*outside_errors()):  # Under spark-submit, Ctrl-C also terminates the JVM.
            context.setLocalProperties(local_properties)
            session._jvm.SparkSession.setActiveSession(session._jsparkSession)
            for tag in session_tags:
                spark.addTag(tag)
