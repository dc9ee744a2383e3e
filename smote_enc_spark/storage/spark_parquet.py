"""The Spark engine's Parquet output."""

from pyspark.sql import DataFrame, SparkSession

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.runtime import analyzed, is_connect
from smote_enc_spark.errors import OutputError
from smote_enc_spark.storage.locations import Location


class SparkWriter:
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark

    def refuse_unshared(self, trial: Location, output: Location) -> None:
        try:
            if is_connect(self.spark):
                analyzed(self.spark.read.text(trial.literal))
        except SPARK_ERRORS as error:
            raise OutputError(
                f"The Spark Connect server does not share the folder of {output}. "
                "Use --output-table, or --output-format delta with a URI such as s3a://…."
            ) from error

    def write(self, rows: DataFrame, folder: Location) -> None:
        self._schema = rows.schema
        unmarked = rows.write.option("mapreduce.fileoutputcommitter.marksuccessfuljobs", "false")
        unmarked.mode("append").parquet(folder.uri)

    def read(self, folder: Location) -> DataFrame:
        return self.spark.read.schema(self._schema).parquet(folder.literal)
