"""A job on Spark."""

import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from smote_enc_spark import progress
from smote_enc_spark.cli.inputs import text_options, with_stored_roles
from smote_enc_spark.cli.interrupts import Interrupts
from smote_enc_spark.cli.job_tags import protect_jvm_calls, tag_jobs
from smote_enc_spark.cli.jobs import Job
from smote_enc_spark.cli.session import spark_session
from smote_enc_spark.engines.spark.runtime import is_connect
from smote_enc_spark.engines.spark.table.assembly import empty_result
from smote_enc_spark.errors import InvalidParameterError, format_names, suggest
from smote_enc_spark.progress import Phase, log_phase
from smote_enc_spark.samplers import Sampler
from smote_enc_spark.storage.failures import outside_errors
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.outputs import Output
from smote_enc_spark.storage.publishing import open_output
from smote_enc_spark.storage.reading import read_path, read_table
from smote_enc_spark.storage.stores import locate

POLL_SECONDS = 0.5


@dataclass(frozen=True)
class SparkJob(Job):
    spark: SparkSession

    @classmethod
    def open(cls, args: Namespace, sampler: Sampler, interrupts: Interrupts, resources: ExitStack) -> "SparkJob":
        is_shared_session = SparkSession.getActiveSession() is not None
        spark = resources.enter_context(spark_session(args))
        if is_shared_session and not is_connect(spark):
            resources.enter_context(protect_jvm_calls(spark))
        interrupts.watch(resources.enter_context(tag_jobs(spark)))
        if report := progress.listener.get():
            resources.enter_context((_told_tasks if is_connect(spark) else _polled_tasks)(spark, report))
        log_phase(Phase.READ, "Reading %s on Spark", args.input or args.input_table)
        start = time.perf_counter()
        if args.input_table:
            source = read_table(spark, args.input_table)
        else:
            source = read_path(spark, args.input, args.input_format, text_options(sampler, args), resources)
        return cls(source, with_stored_roles(sampler, source), round(time.perf_counter() - start, 2), spark)

    @property
    def spark_version(self) -> str:
        return self.spark.version

    @property
    def reaches_stores(self) -> bool:
        return not is_connect(self.spark)

    def locate(self, path: str) -> Location:
        return locate(self.spark, path)

    def empty_result(self) -> DataFrame:
        return empty_result(self.source.df, self.sampler.get_params())

    def open_output(self, args: Namespace, empty: DataFrame) -> Output:
        partition_by = [name.strip() for name in args.partition_by.split(",")] if args.partition_by else []
        if unknown_names := [name for name in partition_by if name not in empty.columns]:
            suggestions = dict.fromkeys(suggest(name, empty.columns) for name in unknown_names)
            raise InvalidParameterError(
                f"--partition-by names unknown columns: {format_names(unknown_names)}. {' '.join(suggestions)}"
            )
        return open_output(self.spark, args.output, args.output_table, args.output_format, partition_by, args.overwrite)


@contextmanager
def _polled_tasks(spark: SparkSession, report: Callable[[int, int], None]) -> Iterator[None]:
    """Reports the finished tasks of the stages that are running."""
    tracker, stop = spark.sparkContext.statusTracker(), threading.Event()

    def poll() -> None:
        with suppress(*outside_errors()):
            while not stop.wait(POLL_SECONDS):
                stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
                report(sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages))

    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    try:
        yield
    finally:
        stop.set()
        poller.join(POLL_SECONDS)


@contextmanager
def _told_tasks(spark: SparkSession, report: Callable[[int, int], None]) -> Iterator[None]:
    def tell(stages: Any, **_: object) -> None:
        report(sum(stage.num_completed_tasks for stage in stages or ()), sum(stage.num_tasks for stage in stages or ()))

    with ExitStack() as stack:
        session: Any = spark
        if hasattr(session, "registerProgressHandler"):  # From Spark 4.0
            session.registerProgressHandler(tell)
            stack.callback(session.removeProgressHandler, tell)
        yield
