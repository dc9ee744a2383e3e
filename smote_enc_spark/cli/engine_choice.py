"""Which engine runs the command. It is settled before anything is computed or written."""

import logging
import os
import sys
import time
from argparse import Namespace
from contextlib import ExitStack

from smote_enc_spark.cli.inputs import text_options, with_stored_roles
from smote_enc_spark.cli.interrupts import Interrupts
from smote_enc_spark.cli.jobs import ArrowJob, Job
from smote_enc_spark.engines.arrow import memory
from smote_enc_spark.engines.arrow.threads import cores, limit_threads
from smote_enc_spark.errors import InvalidParameterError, SparkRequiredError
from smote_enc_spark.extras import find_missing_packages, require_extra
from smote_enc_spark.options import flag_of
from smote_enc_spark.progress import Phase, log_phase
from smote_enc_spark.samplers import Sampler
from smote_enc_spark.storage.arrow_reading import read_local
from smote_enc_spark.storage.disk import scheme_of

log = logging.getLogger("smote_enc_spark")
SPARK_FLAGS = ("input_table", "output_table", "master", "driver_memory", "spark_conf")
PATH_FLAGS = ("input", "output", "summary")
# The last two may give a bare path another file system.
SPARK_VARIABLES = (
    "PYSPARK_GATEWAY_PORT",
    "DATABRICKS_RUNTIME_VERSION",
    "SPARK_REMOTE",
    "HADOOP_CONF_DIR",
    "SPARK_CONF_DIR",
)
PYSPARK_MISSING = "PySpark is not installed. It runs on Java 17."


def open_job(args: Namespace, sampler: Sampler, interrupts: Interrupts, resources: ExitStack) -> Job:
    if args.engine == "spark":
        require_extra("spark", f"--engine is spark, but {PYSPARK_MISSING}")
    elif args.engine == "arrow" or find_missing_packages("spark") or not _is_spark_expected(sampler):
        try:
            return _arrow_job(args, sampler, resources)
        except SparkRequiredError as reason:
            require_extra("spark", f"Spark is needed, since {reason}. {PYSPARK_MISSING}")
            if args.engine == "arrow":
                raise InvalidParameterError(f"Spark is needed, since {reason}. Drop --engine arrow.") from None
            log.info("Spark is needed, since %s", reason)
    from smote_enc_spark.cli.spark_job import SparkJob

    return SparkJob.open(args, sampler, interrupts, resources)


def _is_spark_expected(sampler: Sampler) -> bool:
    sql = sys.modules.get("pyspark.sql")
    is_running = bool(sql and sql.SparkSession.getActiveSession())
    return is_running or any(map(os.environ.get, SPARK_VARIABLES)) or getattr(sampler, "search", "auto") != "auto"


def _arrow_job(args: Namespace, sampler: Sampler, resources: ExitStack) -> ArrowJob:
    for name in SPARK_FLAGS:
        if getattr(args, name, None):
            raise SparkRequiredError(f"{flag_of(name)} is given")
    for name in PATH_FLAGS:
        if scheme_of(getattr(args, name, None) or "") not in (None, "file"):
            raise SparkRequiredError(f"{flag_of(name)} is not on this machine")
    if getattr(args, "output_format", None) == "delta":
        raise SparkRequiredError("the output is Delta")
    if getattr(sampler, "constraints", None):
        raise SparkRequiredError("--constraints are Spark SQL")
    log_phase(Phase.READ, "Reading %s on Arrow", args.input)
    start = time.perf_counter()
    source = read_local(args.input, args.input_format, text_options(sampler, args))
    sampler = with_stored_roles(sampler, source)
    workload = memory.measure_workload(source.df, sampler.get_params(), sampler.adds_rows)
    thread_count = memory.choose_thread_count(workload, sampler.get_params(), trains=args.command == "evaluate")
    if thread_count < cores():
        log.info("Using %d of %d threads to fit in memory", thread_count, cores())
        resources.enter_context(limit_threads(thread_count))
    return ArrowJob(source, sampler, round(time.perf_counter() - start, 2), workload)
