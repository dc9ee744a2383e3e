"""The yardstick for a job: Spark reads its output and writes it again."""

import sys

from pyspark.sql import SparkSession

SparkSession.builder.getOrCreate().read.parquet(sys.argv[1]).write.mode("overwrite").parquet(sys.argv[2])
