"""Resamples one table and prints a digest of the rows. On a cluster, a search task fails and an executor is killed."""

import json
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
from pyspark.sql import SparkSession

from smote_enc_spark import SMOTEENC
from smote_enc_spark.engines.spark.search import blocking, exchange
from tests.support.services import QUICK_SPARK


def is_first_time(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


@dataclass
class Troubled:
    """Wraps a UDF, to go wrong once after it has made its first batch."""

    udf: str
    marker: Path

    def __call__(self, *arguments):
        for batch in getattr(exchange, self.udf)(*arguments):  # not patched on the executors
            yield batch
            if is_first_time(self.marker):
                if "kill" in self.marker.name:
                    executor = next(parent for parent in psutil.Process().parents() if parent.name() == "java")
                    assert "CoarseGrainedExecutorBackend" in " ".join(executor.cmdline())
                    os.kill(executor.pid, signal.SIGKILL)
                raise RuntimeError("a failure on purpose")


def main(master, folder):
    options = {**QUICK_SPARK, "spark.executor.extraJavaOptions": QUICK_SPARK["spark.driver.extraJavaOptions"]}
    spark = SparkSession.builder.master(master).config(map=options).getOrCreate()
    on_cluster = "cluster" in master
    blocking.SMALL_BLOCK_ROWS = 100
    columns = ["pmod(hash(id), 40) as x", "pmod(hash(id, 1), 9) / 7 as z", "string(id % 3) as kind", "id < 3000 as y"]
    df = spark.range(0, 9000, 1, 3 if on_cluster else 1).selectExpr(*columns)
    digests = {}
    for plan in ("broadcast", "partitioned") if on_cluster else ("broadcast",):
        for name in ("_send_tasks", "_reply", "_finish") if on_cluster else ():
            # The kill comes in the last stage, so that the lost executor takes finished search results with it.
            trouble = "kill" if name == "_finish" else "failure"
            setattr(exchange, name, Troubled(name, Path(folder) / f"{plan}-{trouble}-happened"))
        result = SMOTEENC(label_col="y", lineage=True, search=plan).fit_resample(df)
        digests[plan] = tuple(result.selectExpr("count(*)", "sum(hash(*))").first())
    print(json.dumps(digests))


if __name__ == "__main__":
    main(*sys.argv[1:])
