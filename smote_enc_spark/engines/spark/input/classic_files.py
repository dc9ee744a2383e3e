"""Lists the plain files that a logical plan reads on classic Spark."""

from pyspark.sql import SparkSession

from smote_enc_spark.engines.spark.input.determinism import UnpinnablePlanError
from smote_enc_spark.engines.spark.input.file_manifest import FileManifest, normalize_uri
from smote_enc_spark.engines.spark.input.jvm_plans import (
    JvmObject,
    get_class_name,
    get_index_name,
    get_jvm,
    to_list,
    to_seq,
    walk_plan,
)

FILE_INDEXES = ("InMemoryFileIndex", "CatalogFileIndex", "MetadataLogFileIndex")


def record_files(spark: SparkSession, plan: JvmObject) -> FileManifest | None:
    """Return the manifest of the plain files that `plan` reads, also beneath a cache, which may be recomputed."""
    if not any(map(is_file_scan, walk_plan(plan))):
        return None
    optimized = spark._jsparkSession.sessionState().optimizer().execute(plan)  # It moves filters onto the scans.
    uris: set[str] = set()
    for node in walk_plan(optimized, stop_at=_is_filtered_file_scan):
        if is_file_scan(node):
            uris.update(_list_uris(spark, node))
        elif _is_filtered_file_scan(node):
            uris.update(_list_matching_uris(spark, node.child(), node.condition()))
    if not uris:
        raise UnpinnablePlanError("the input has no files")
    return FileManifest.from_uris(spark, uris)


def _list_uris(spark: SparkSession, scan: JvmObject) -> list[str]:
    # As one string "Array(a, b)", since each element would cost a JVM call. URIs contain no spaces.
    array = get_jvm(spark).scala.runtime.ScalaRunTime.stringOf(scan.relation().inputFiles())
    return list(filter(None, array.strip().removeprefix("Array(")[:-1].split(", ")))


def _list_matching_uris(spark: SparkSession, scan: JvmObject, condition: JvmObject) -> list[str]:
    """Return the files of those partitions of `scan` that can satisfy `condition`."""
    relation, uris = scan.relation(), _list_uris(spark, scan)
    split_filters = get_jvm(spark).org.apache.spark.sql.execution.datasources.DataSourceUtils
    filters = split_filters.getPartitionFiltersAndDataFilters(relation.partitionSchema(), to_seq(spark, [condition]))
    if filters._1().isEmpty():
        return uris
    partitions = to_list(relation.location().listFiles(filters._1(), to_seq(spark, [])))
    first_files = (file_list.head() for partition in partitions if (file_list := partition.files()).nonEmpty())
    directories = {normalize_uri(file.getPath().getParent().toUri().toString()).rstrip("/") for file in first_files}
    return [uri for uri in uris if normalize_uri(uri).rpartition("/")[0] in directories]


def is_file_scan(node: JvmObject) -> bool:
    return get_index_name(node) in FILE_INDEXES


def _is_filtered_file_scan(node: JvmObject) -> bool:
    return get_class_name(node) == "Filter" and is_file_scan(node.child())
