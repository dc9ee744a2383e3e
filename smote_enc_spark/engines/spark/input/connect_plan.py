"""Checks and pins a logical plan on Spark Connect, where the client holds it as an unresolved protobuf message.

The server resolves that message again for each action, so each source in it is replaced with a pinned one.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.connect import proto
from pyspark.sql.connect.dataframe import DataFrame as ConnectDataFrame
from pyspark.sql.connect.plan import CachedRelation

from smote_enc_spark.engines.spark.input.determinism import (
    DETERMINISTIC_ALIAS,
    DETERMINISTIC_OPERATORS,
    UnpinnablePlanError,
)
from smote_enc_spark.engines.spark.input.file_manifest import FileManifest
from smote_enc_spark.engines.spark.input.table_versions import VERSIONED_PROVIDERS, read_current_version
from smote_enc_spark.engines.spark.runtime import analyzed, create_temporary_view, plan_text
from smote_enc_spark.sql import quote

Message = Any
# As the plan's text names them. Which sources they stand for is checked on the message.
SOURCE_OPERATORS = frozenset({"Relation", "RelationV2", "LogicalRDD"})
FILE_FORMATS = ("parquet", "orc", "avro", "csv", "json", "text", "xml")
TIME_TRAVEL_OPTIONS = frozenset({"versionasof", "timestampasof", "snapshot-id", "as-of-timestamp"})
CURRENT_TIME = re.compile(
    r"\b(current_(date|time|timestamp)|localtimestamp)\b|\b(now|curdate|unix_timestamp)\s*\(\s*\)", re.IGNORECASE
)
# For each function of the current time, the SQL functions that convert its value to an integer and back.
TIME_CONVERSIONS = {
    **dict.fromkeys(["current_timestamp()", "now()"], ("unix_micros", "timestamp_micros")),
    **dict.fromkeys(["current_date()", "curdate()"], ("unix_date", "date_from_unix_date")),
}


def pin_sources(df: DataFrame) -> tuple[DataFrame, FileManifest | None]:
    """Return `df` bound to the current state of its sources, and the manifest of its plain files.

    Raises `UnpinnablePlanError` if the analyzed plan is nondeterministic or has any other kind of source.
    """
    spark, plan = df.sparkSession, _to_message(df)
    _check_determinism(_replace_marked_subtrees(spark, _to_message(df)))
    _replace_current_time(spark, plan)
    relations = list(_walk(plan, proto.Relation, stop_at=_is_marked))
    if any(relation.WhichOneof("rel_type") in ("sql", "with_relations", "extension") for relation in relations):
        raise UnpinnablePlanError("the plan has a SQL query or a subquery, whose sources only the server knows")
    file_scans = [relation for relation in relations if relation.HasField("read") and _pin_read(spark, relation)]
    has_files = bool(file_scans) or any(map(_is_file_source, _walk(plan, proto.Relation)))
    uris = df.inputFiles() if has_files else []
    if file_scans and not uris:
        raise UnpinnablePlanError("the input has no files")
    manifest = FileManifest.from_uris(spark, uris) if uris else None
    for relation in file_scans:
        assert manifest
        scan = _to_dataframe(spark, relation)
        _replace_relation(relation, manifest.filter_scan(scan, scan.columns))
    return _to_dataframe(spark, plan), manifest


def _check_determinism(df: DataFrame) -> None:
    """Only operator names are taken from the plan's text, since Spark truncates its lists of expressions."""
    logical_plans = re.search(
        r"== Analyzed Logical Plan ==\n.*?\n(.*)== Optimized Logical Plan ==\n(.*)== Physical Plan ==",
        plan_text(df, "extended"),
        re.DOTALL,
    )
    if not logical_plans:
        raise UnpinnablePlanError("the plan's text is truncated")
    # The optimized plan shows Python UDFs and caches as operators.
    operators = set(re.findall(r"^[ :+-]*(\w+)", "".join(logical_plans.groups()), re.MULTILINE))
    if unknown := operators - DETERMINISTIC_OPERATORS - SOURCE_OPERATORS:
        raise UnpinnablePlanError(f"the plan has the operators {sorted(unknown)}")
    with create_temporary_view(df) as view:
        try:  # The analyzer rejects an aggregate of a nondeterministic subquery. Nothing is executed.
            analyzed(df.sparkSession.sql(f"SELECT max((SELECT count(*) FROM {view}))"))
        except AnalysisException:
            raise UnpinnablePlanError("the plan has a nondeterministic expression") from None


def _replace_marked_subtrees(spark: SparkSession, plan: Message) -> DataFrame:
    """Replace each subtree from `mark_deterministic` with an empty relation, which passes every check."""
    for relation in list(filter(_is_marked, _walk(plan, proto.Relation, stop_at=_is_marked))):
        _replace_relation(relation, spark.createDataFrame([], _to_dataframe(spark, relation).schema))
    return _to_dataframe(spark, plan)


def _replace_current_time(spark: SparkSession, plan: Message) -> None:
    """Replace each call such as current_timestamp() with its value."""
    values: dict[str, int] = {}
    for expression in list(_walk(plan, proto.Expression, stop_at=_is_marked)):
        function = expression.unresolved_function
        if expression.HasField("common_inline_user_defined_function"):
            raise UnpinnablePlanError("the plan has a UDF")
        text = expression.expression_string.expression or expression.unresolved_attribute.unparsed_identifier
        if function.function_name and not function.arguments:
            text = f"{function.function_name}()"
        if text.lower() in TIME_CONVERSIONS:
            to_integer, from_integer = TIME_CONVERSIONS[text.lower()]
            if to_integer not in values:
                values[to_integer] = spark.sql(f"SELECT {to_integer}({text})").collect()[0][0]
            expression.expression_string.expression = f"{from_integer}({values[to_integer]})"
        elif CURRENT_TIME.search(text):
            raise UnpinnablePlanError(f"the expression {text!r} reads the current time")


def _pin_read(spark: SparkSession, relation: Message) -> bool:
    """Bind a `read` relation to a version, or to a table's full name or a schema. Return whether it scans files."""
    source, table = relation.read.data_source, relation.read.named_table
    if _is_file_source(relation):
        source.schema = _to_dataframe(spark, relation).schema.json()  # Files that are added later could change it.
        return True
    if source.format.lower() == "delta" and len(source.paths) == 1:
        _pin_version(spark, relation, f"delta.{quote(source.paths[0])}", "delta", source.options)
        return False
    if not table.unparsed_identifier:
        raise UnpinnablePlanError(f"the plan has a source of the format {source.format!r}")
    entry = spark.catalog.getTable(table.unparsed_identifier)
    if entry.isTemporary or entry.tableType == "VIEW":
        raise UnpinnablePlanError(f"the plan has the view {entry.name}, whose sources only the server knows")
    name = ".".join(map(quote, [entry.catalog or "", *(entry.namespace or ()), entry.name]))
    details = {row[0]: row[1] for row in spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()}
    provider = details.get("Provider", "").lower()
    table.unparsed_identifier = name  # The current catalog or schema may change before an action.
    if provider in VERSIONED_PROVIDERS:
        _pin_version(spark, relation, name, provider, table.options)
        return False
    # An external table can lose a partition while its files remain, which the manifest would not detect.
    if provider not in FILE_FORMATS or entry.tableType != "MANAGED":
        raise UnpinnablePlanError(f"the plan has the {entry.tableType} {provider} table {name}")
    return True


def _pin_version(spark: SparkSession, relation: Message, table: str, provider: str, options: Message) -> None:
    option_names = set(map(str.lower, options))
    if option_names - TIME_TRAVEL_OPTIONS:
        raise UnpinnablePlanError(f"the table {table} is read with the options {sorted(option_names)}")
    if not option_names:
        if (rows := read_current_version(spark, table, provider)[1]) is None:
            raise UnpinnablePlanError(f"the table {table} has no version with its current schema")
        _replace_relation(relation, rows)


def _is_file_source(relation: Message) -> bool:
    return relation.read.data_source.format.lower() in FILE_FORMATS


def _is_marked(message: Message) -> bool:
    return isinstance(message, proto.Relation) and message.subquery_alias.alias == DETERMINISTIC_ALIAS


def _walk(root: Message, message_type: type, stop_at: Callable[[Message], bool] = lambda _: False) -> Iterator[Message]:
    """Yield the messages of `message_type` in `root`, except for the descendants of those that satisfy `stop_at`."""
    stack = [root]
    while stack:
        if isinstance(message := stack.pop(), message_type):
            yield message
        for field, value in () if stop_at(message) else message.ListFields():
            if field.message_type and not field.message_type.GetOptions().map_entry:
                stack += [value] if hasattr(value, "ListFields") else value


def _replace_relation(relation: Message, replacement: DataFrame) -> None:
    """Keep the plan id, by which references such as `df["x"]` are resolved."""
    plan_id = relation.common.plan_id
    relation.CopyFrom(_to_message(replacement))
    relation.common.plan_id = plan_id


def _to_message(df: DataFrame) -> Message:
    frame: Any = df
    message = proto.Relation()
    message.CopyFrom(frame._plan.plan(frame._session.client))
    return message


def _to_dataframe(spark: SparkSession, relation: Message) -> DataFrame:
    """Wrap a copy, since `relation` may be modified afterwards."""
    plan, session = CachedRelation(proto.Relation.FromString(relation.SerializeToString())), spark
    dataframe_class: Any = ConnectDataFrame
    is_spark_3 = hasattr(dataframe_class, "withPlan")
    df: DataFrame = dataframe_class.withPlan(plan, session) if is_spark_3 else dataframe_class(plan, session)
    return df
