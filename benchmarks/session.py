"""A local Spark session for the suites that call the library."""

import os
import sys

from pyspark.sql import SparkSession


def local_session(options=()):
    """Use it in a `with` block, which stops it."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    settings = {"spark.driver.memory": "4g", **quiet, **dict(options)}
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def resample_and_write(sampler, df, output):
    sampler.fit_resample(df).write.mode("overwrite").parquet(str(output))
    sampler.unpersist()
