"""Checks and pins a logical plan on classic Spark, where the JVM's plan objects are accessible."""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from smote_enc_spark.engines.spark.input.classic_files import is_file_scan, record_files
from smote_enc_spark.engines.spark.input.determinism import (
    DETERMINISTIC_ALIAS,
    DETERMINISTIC_OPERATORS,
    UnpinnablePlanError,
    mark_deterministic,
)
from smote_enc_spark.engines.spark.input.file_manifest import FileManifest
from smote_enc_spark.engines.spark.input.jvm_plans import (
    JvmObject,
    contains_pattern,
    copy_case_class,
    get_class_name,
    get_index_name,
    get_jvm,
    to_dataframe,
    to_seq,
    transform_plan,
    walk_plan,
)
from smote_enc_spark.engines.spark.input.table_versions import read_current_version
from smote_enc_spark.sql import quote

DELTA_INDEXES = ("TahoeLogFileIndex", "PreparedDeltaFileIndex")
ICEBERG_TABLE = "org.apache.iceberg.spark.source.SparkTable"


def pin_sources(df: DataFrame, trusts_caches: bool) -> tuple[DataFrame, FileManifest | None]:
    """Return `df` bound to the current state of its sources, and the manifest of its plain files.

    Raises `UnpinnablePlanError` if the analyzed plan is nondeterministic or has any other kind of source.
    """
    spark, execution = df.sparkSession, df._jdf.queryExecution()
    plan = execution.withCachedData() if trusts_caches else execution.analyzed()
    for node in walk_plan(plan, stop_at=_is_marked):
        _check_operator(node)
    _check_expressions(spark, _replace_marked_subtrees(spark, plan))
    manifest = record_files(spark, plan)
    if not _contains_cache(execution.withCachedData()):  # A plan with another snapshot id would not match its cache.
        plan = transform_plan(spark, plan, lambda node: node if _is_marked(node) else _pin_iceberg_table(spark, node))
        df = to_dataframe(spark, plan)
    has_mutable_source = any(map(_is_mutable_source, walk_plan(plan, stop_at=_is_marked)))
    if not (has_mutable_source or contains_pattern(spark, _replace_marked_subtrees(spark, plan), "CURRENT_LIKE")):
        return df, manifest

    # The optimizer binds Delta and Iceberg scans to a version, replaces current_timestamp() with a literal,
    # substitutes caches and prunes partitions.
    optimized = df._jdf.queryExecution().optimizedPlan()
    if optimized.subqueriesAll().nonEmpty():
        raise UnpinnablePlanError("the optimized plan has a runtime filter")
    optimized = transform_plan(spark, optimized, _freeze_partitions)
    return to_dataframe(
        spark, transform_plan(spark, optimized, lambda node: _pin_scan(spark, node, manifest))
    ), manifest


def _check_operator(node: JvmObject) -> None:
    name = get_class_name(node)
    is_materialized = name == "InMemoryRelation" or (name == "LogicalRDD" and node.rdd().isCheckpointed())
    if not (name in DETERMINISTIC_OPERATORS or is_materialized or _is_mutable_source(node)):
        raise UnpinnablePlanError(f"the plan has the operator {name}")


def _check_expressions(spark: SparkSession, plan: JvmObject) -> None:
    if not plan.deterministic():
        raise UnpinnablePlanError("the plan has a nondeterministic expression")
    # Spark assumes that a UDF is deterministic unless its author says otherwise.
    for pattern in ("PYTHON_UDF", "SCALA_UDF", "PLAN_EXPRESSION"):
        if contains_pattern(spark, plan, pattern):
            raise UnpinnablePlanError(f"the plan has a UDF or a subquery ({pattern})")


def _replace_marked_subtrees(spark: SparkSession, plan: JvmObject) -> JvmObject:
    """Replace each subtree from `mark_deterministic` with an empty relation, which passes every check."""
    logical = get_jvm(spark).org.apache.spark.sql.catalyst.plans.logical
    no_rows = to_seq(spark, [])
    return transform_plan(
        spark,
        plan,
        lambda node: logical.LocalRelation.fromExternalRows(node.output(), no_rows) if _is_marked(node) else None,
    )


def _pin_iceberg_table(spark: SparkSession, node: JvmObject) -> JvmObject | None:
    """Bind a plain read of an Iceberg table to the current snapshot id, which keeps column pruning possible."""
    if not (_is_iceberg_table(node) and node.options().isEmpty() and not _uses_time_travel(node)):
        return None
    identifier = node.identifier().get()
    name = ".".join(map(quote, [node.catalog().get().name(), *identifier.namespace(), identifier.name()]))
    try:
        rows = read_current_version(spark, name, "iceberg")[1]
    except AnalysisException:  # A branch or a metadata table has no `refs`.
        return None
    if rows is None or rows.dtypes != to_dataframe(spark, node).dtypes:
        return None
    versioned = rows._jdf.queryExecution().analyzed().collectLeaves().head()
    fields = list(map(versioned.productElement, range(versioned.productArity())))
    fields[1] = node.output()  # The operators above refer to these attributes.
    return mark_deterministic(to_dataframe(spark, versioned.copy(*fields)))._jdf.queryExecution().analyzed()


def _uses_time_travel(node: JvmObject) -> bool:
    if "timeTravelSpec" in dir(node):  # From Spark 4.1
        return bool(node.timeTravelSpec().isDefined())
    return node.table().snapshotId() is not None or node.table().branch() is not None


def _freeze_partitions(node: JvmObject) -> JvmObject | None:
    """Replace an index that asks the catalog in each query with one that holds the current partitions."""
    if get_index_name(node) != "CatalogFileIndex":
        return None
    relation = node.relation()
    index = relation.location().filterPartitions(node.output().take(0))
    return copy_case_class(node, copy_case_class(relation, index, relation.sparkSession()))


def _pin_scan(spark: SparkSession, node: JvmObject, manifest: FileManifest | None) -> JvmObject | None:
    if is_file_scan(node):
        assert manifest
        column_names = node.relation().schema().fieldNames()
        return manifest.filter_scan(to_dataframe(spark, node), column_names)._jdf.queryExecution().analyzed()
    if get_index_name(node) == "TahoeLogFileIndex":
        raise UnpinnablePlanError("the optimizer did not bind the Delta scan to a version")
    if get_class_name(node) == "DataSourceV2ScanRelation":
        # A runtime filter in a later query would modify the shared Scan object. An RDD's partitions are immutable.
        scan = to_dataframe(spark, node)._jdf
        logical_rdd = getattr(getattr(get_jvm(spark), "org.apache.spark.sql.execution.LogicalRDD$"), "MODULE$")
        return logical_rdd.fromDataset(scan.queryExecution().toRdd(), scan, False)
    return None


def _is_mutable_source(node: JvmObject) -> bool:
    """Whether `node` reads plain files, Delta or Iceberg."""
    return _is_iceberg_table(node) or is_file_scan(node) or get_index_name(node) in DELTA_INDEXES


def _is_iceberg_table(node: JvmObject) -> bool:
    return get_class_name(node) == "DataSourceV2Relation" and node.table().getClass().getName() == ICEBERG_TABLE


def _contains_cache(plan: JvmObject) -> bool:
    return any(get_class_name(node) == "InMemoryRelation" for node in walk_plan(plan))


def _is_marked(node: JvmObject) -> bool:
    return get_class_name(node) == "SubqueryAlias" and node.alias() == DETERMINISTIC_ALIAS
