"""Finding or starting the Spark session."""

import logging
import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from pyspark.sql import SparkSession

from smote_enc_spark.engines.arrow.memory import machine_bytes
from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.errors import EngineError, InvalidParameterError, MissingDependencyError
from smote_enc_spark.progress import Phase, log_phase
from smote_enc_spark.storage.failures import outside_errors, root_cause
from smote_enc_spark.storage.publishing import refuse_fleeting_table

log = logging.getLogger("smote_enc_spark")

JAVA_ADVICE = "Install Java 17, for example with `conda install -c conda-forge openjdk=17`, or set JAVA_HOME."
# On one machine the driver takes its time from the tasks, and a job has no use for call sites or long plan texts.
LOCAL_DEFAULTS = {
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
}


@contextmanager
def spark_session(args: Namespace) -> Iterator[SparkSession]:
    """The session that exists already, which is left running, or a new one, which is stopped."""
    if not args.verbose:
        # PySpark 4 logs each failed query as a page of JSON, besides raising.
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            logging.getLogger(name).disabled = True
    if (active := SparkSession.getActiveSession()) or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        _refuse_launch_flags(args, "Spark is already running")
        yield active or SparkSession.builder.getOrCreate()
        return
    log_phase(Phase.START_SPARK, "Starting Spark")
    spark = _start(args)
    try:
        if getattr(args, "output_table", None):
            refuse_fleeting_table(spark, args.output_table)
        yield spark
    finally:
        with suppress(*outside_errors()):
            spark.stop()


def _start(args: Namespace) -> SparkSession:
    options = {"spark.app.name": "smote-enc"}
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        _refuse_launch_flags(args, "spark-submit has already started Spark")
        return _submitted(args)
    remote = args.master or os.environ.get("SPARK_REMOTE", "")
    if remote.startswith("sc://"):
        try:
            return _builder(_given_options(args)).remote(remote).getOrCreate()
        except ImportError as error:
            raise MissingDependencyError(f"Spark Connect needs `pip install 'pyspark[connect]'`: {error}") from None

    if find_spec("py4j") is None:
        raise MissingDependencyError(
            "This PySpark is only a client. Name its server with --master sc://HOST, or install pyspark."
        )
    options["spark.master"] = args.master or "local[*]"
    options["spark.driver.memory"] = args.driver_memory or default_heap()
    options["spark.ui.showConsoleProgress"] = "false"
    options |= _lasting_catalog(args, _given_options(args))
    if options["spark.master"].startswith("local"):
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
        options |= {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", **LOCAL_DEFAULTS}
    return _launch(_builder(options | _given_options(args)), args.verbose)


def _submitted(args: Namespace) -> SparkSession:
    from pyspark import SparkConf, SparkContext  # pyspark-client has neither.

    SparkContext._ensure_initialized()  # Makes spark-submit's options readable before Spark starts to log.
    given, options = dict(SparkConf().getAll()), {}
    if given.get("spark.master", "").startswith("local"):
        options = _lasting_catalog(args, given)
        options |= {key: given.get(key, default) for key, default in LOCAL_DEFAULTS.items()}
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        if not args.verbose and "spark.log.level" not in given:
            options["spark.log.level"] = "OFF"
    return _builder(options).getOrCreate()


def _lasting_catalog(args: Namespace, given: dict[str, str]) -> dict[str, str]:
    """Spark's default catalog forgets its tables when the process ends."""
    uses_tables = args.input_table or getattr(args, "output_table", None)
    chosen = any(key.startswith("spark.sql.catalog") and not key.endswith(".spark_catalog") for key in given)
    return {"spark.sql.catalogImplementation": "hive"} if uses_tables and not chosen else {}


def _launch(builder: SparkSession.Builder, verbose: bool) -> SparkSession:
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else "java"
    if not shutil.which(java):
        raise MissingDependencyError(f"Spark needs Java, and there is no `{java}`. {JAVA_ADVICE}")
    with tempfile.TemporaryFile("w+", errors="replace") as noise:
        try:
            with ExitStack() as stack:
                for descriptor in () if verbose else (1, 2):
                    stack.enter_context(_redirected(descriptor, noise.fileno()))
                return builder.getOrCreate()
        except SPARK_ERRORS as error:
            noise.seek(0)
            said = [line.strip() for line in noise if "error" in line.lower() or "exception" in line.lower()]
            cause = " ".join(said[:2])[:500] or root_cause(error)
            raise EngineError(f"Spark did not start: {cause} Check its options, and that Java is 17.") from None


@contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    """A JVM started meanwhile keeps the target, which also catches what no log setting can silence."""
    original = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        os.dup2(original, descriptor)
        os.close(original)


def default_heap() -> str:
    """A quarter of the memory: the Python workers need the rest."""
    return f"{min(max(machine_bytes() // 4 // 2**20, 1024), 8192)}m"


def _builder(options: dict[str, str]) -> SparkSession.Builder:
    return SparkSession.Builder().config(map=dict(options))


def _given_options(args: Namespace) -> dict[str, str]:
    for option in args.spark_conf:
        if "=" not in option:
            raise InvalidParameterError(f"--spark-conf takes KEY=VALUE, not {option!r}.")
    return dict(option.split("=", 1) for option in args.spark_conf)


def _refuse_launch_flags(args: Namespace, reason: str) -> None:
    if args.master or args.driver_memory or args.spark_conf:
        raise InvalidParameterError(
            f"{reason}, so --master, --driver-memory and --spark-conf cannot take effect. Set them where it starts."
        )
