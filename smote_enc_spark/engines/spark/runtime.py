"""What depends on the session: Spark Connect or classic, its cores, caching and collecting."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

CORES_IF_UNKNOWN = 64
LEAST_ROWS_PER_TASK = 50_000
MOST_ROWS_PER_TASK = 2_500_000
SPARK_ARCHIVE = re.compile(r"pyspark\.zip|spark-core.*\.jar")
FEW_CELLS = 2_500_000


def is_connect(spark: SparkSession) -> bool:
    """By its base classes too, since a platform such as Dataproc subclasses the session in a module of its own."""
    return any(kind.__module__.startswith("pyspark.sql.connect.") for kind in type(spark).__mro__)


def plan_text(df: DataFrame, mode: str) -> str:
    """What `df.explain(mode)` would print. Capturing that would take over the standard output of every thread."""
    frame: Any = df
    if is_connect(df.sparkSession):
        return str(frame._explain_string(mode=mode))
    return str(frame._sc._jvm.PythonSQLUtils.explainString(frame._jdf.queryExecution(), mode))


def analyzed(df: DataFrame) -> DataFrame:
    """Raises now what classic Spark raises at once, and Spark Connect only on first use."""
    _ = df.schema
    return df


@contextmanager
def create_temporary_view(df: DataFrame) -> Iterator[str]:
    """Yield the name of a view of `df`, which is dropped at the end of the block."""
    view = f"smote_enc_{uuid4().hex}"
    df.createTempView(view)
    try:
        yield view
    finally:
        df.sparkSession.catalog.dropTempView(view)


def cores(spark: SparkSession) -> int:
    """How many tasks can run at once. Spark Connect does not tell."""
    return CORES_IF_UNKNOWN if is_connect(spark) else spark.sparkContext.defaultParallelism


def busy_tasks(spark: SparkSession, rows: int) -> int:
    """Enough to keep the cores busy making these rows, and no more than pay."""
    return min(2 * cores(spark), math.ceil(rows / LEAST_ROWS_PER_TASK))


def in_one_task_if_few(shuffled: DataFrame, cells: float) -> DataFrame:
    """One partition needs no further shuffle, and each is a job. Without a shuffle before it, one task would scan."""
    return shuffled.coalesce(1) if cells <= FEW_CELLS else shuffled


def as_udf(work: Callable[..., Iterable[Any]], *arguments: Any) -> Callable[[Iterable[Any]], Iterator[Any]]:
    """For `mapInPandas` or `mapInArrow`, whose batches `work` gets after the `arguments`.

    It leaves the worker's import cache without Spark's own archives, which speeds up the next task.
    """
    return partial(_run_udf, partial(work, *arguments))


def _run_udf(work: Callable[[Iterable[Any]], Iterable[Any]], batches: Iterable[Any]) -> Iterator[Any]:
    yield from work(batches)
    # Before its next task the worker would list Spark's archives anew for each of these entries: half a small task.
    for path in [path for path in sys.path_importer_cache if SPARK_ARCHIVE.search(path)]:
        del sys.path_importer_cache[path]


class Cache:
    """Caching that the caller can release, and that does no harm where it is refused."""

    def __init__(self) -> None:
        self._frames: list[DataFrame] = []

    def keep(self, df: DataFrame) -> DataFrame:
        """Serverless refuses to cache, which only costs time. What the caller has cached is not ours to release."""
        with suppress(PySparkException):
            if not (df.storageLevel.useMemory or df.storageLevel.useDisk):
                self._frames.append(df.persist())
        return df

    def release(self) -> None:
        while self._frames:
            self._frames.pop().unpersist()


@contextmanager
def cached(df: DataFrame) -> Iterator[DataFrame]:
    cache = Cache()
    try:
        yield cache.keep(df)
    finally:
        cache.release()


def to_arrow(df: DataFrame) -> pa.Table:
    """A bounded result on the driver. Unlike `toArrow` it works on Spark 3.5. An empty one has float columns."""
    parts = [
        pa.ipc.open_stream(row.packed).read_all() for row in df.mapInArrow(as_udf(_pack), "packed binary").collect()
    ]
    return pa.concat_tables(parts) if parts else pa.table({name: pa.array([], pa.float64()) for name in df.columns})


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        packed = pa.BufferOutputStream()
        with pa.ipc.new_stream(packed, batch.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as stream:
            stream.write_batch(batch)
        yield pa.RecordBatch.from_pydict({"packed": [packed.getvalue().to_pybytes()]})
