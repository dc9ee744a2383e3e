"""Traverses and rebuilds the JVM's logical plans through py4j."""

from collections.abc import Callable, Iterator
from typing import Any

from pyspark.sql import DataFrame, SparkSession

JvmObject = Any


def walk_plan(plan: JvmObject, stop_at: Callable[[JvmObject], bool] = lambda _: False) -> Iterator[JvmObject]:
    """Yield the operators of `plan`, except for the descendants of those that satisfy `stop_at`."""
    stack = [plan]
    while stack:
        yield (node := stack.pop())
        if not stop_at(node):
            stack += to_list(node.children())


def transform_plan(spark: SparkSession, plan: JvmObject, replace: Callable[[JvmObject], JvmObject | None]) -> JvmObject:
    """Return `plan` with each subtree replaced for which `replace` returns a plan."""
    if (replacement := replace(plan)) is not None:
        return replacement
    children = to_list(plan.children())
    new_children = [transform_plan(spark, child, replace) for child in children]
    is_unchanged = all(new is old for new, old in zip(new_children, children, strict=True))
    return plan if is_unchanged else plan.withNewChildren(to_seq(spark, new_children))


def contains_pattern(spark: SparkSession, plan: JvmObject, pattern: str) -> bool:
    tree_patterns = get_jvm(spark).org.apache.spark.sql.catalyst.trees.TreePattern
    return bool(plan.containsPattern(tree_patterns.withName(pattern)))


def copy_case_class(instance: JvmObject, first_field: JvmObject, *extra_arguments: JvmObject) -> JvmObject:
    """Copy a Scala case class with another first field. Its other fields differ between Spark versions."""
    other_fields = map(instance.productElement, range(1, instance.productArity()))
    return instance.copy(first_field, *other_fields, *extra_arguments)


def get_index_name(node: JvmObject) -> str | None:
    """Return the class name of a file scan's FileIndex, or None for any other operator."""
    if get_class_name(node) == "LogicalRelation" and node.relation().productPrefix() == "HadoopFsRelation":
        return get_class_name(node.relation().location())
    return None


def get_class_name(instance: JvmObject) -> str:
    return str(instance.getClass().getSimpleName())


def get_jvm(spark: SparkSession) -> JvmObject:
    return spark._jvm


def to_list(sequence: JvmObject) -> list[JvmObject]:
    indexed = sequence.toIndexedSeq()
    return [indexed.apply(index) for index in range(indexed.size())]


def to_seq(spark: SparkSession, items: list[JvmObject]) -> JvmObject:
    return get_jvm(spark).PythonUtils.toSeq(items)


def to_dataframe(spark: SparkSession, plan: JvmObject) -> DataFrame:
    session = spark._jsparkSession
    dataset_class = getattr(get_jvm(spark), session.emptyDataFrame().getClass().getName())  # It moved in Spark 4.
    return DataFrame(dataset_class.ofRows(session, plan), spark)
