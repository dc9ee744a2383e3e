"""Asking a catalog about a table, and creating one."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from urllib.parse import unquote

from pyspark.sql import DataFrame, Row, SparkSession

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.runtime import create_temporary_view, plan_text
from smote_enc_spark.errors import ResampleError
from smote_enc_spark.sql import QUOTED_NAME
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.server_store import ServerLocation
from smote_enc_spark.storage.stores import locate
from smote_enc_spark.storage.table_names import TableName, name_parts

ABSENT = re.compile(
    r"\[(TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|DELTA_MISSING_DELTA_TABLE|DELTA_PATH_DOES_NOT_EXIST)\]"
    r"|initialized without view support"  # Iceberg's JDBC catalog, when it has no such table and looks for a view
)
PART = rf"(?:{QUOTED_NAME}|\w+)"
TABLE_IN_PLAN = re.compile(rf"(?:SubqueryAlias|RelationV2\[.*\]) ({PART}(?:\.{PART})+)")


@dataclass(frozen=True)
class TableInfo:
    name: TableName
    facts: dict[str, str]
    """The details of DESCRIBE TABLE EXTENDED."""
    partitioning: list[str]
    """Columns, or for Iceberg also transforms such as `days(seen)`."""
    location: Location | None

    @property
    def provider(self) -> str:
        return self.facts.get("Provider", "").lower()

    @property
    def is_view(self) -> bool:
        """A temporary one has no facts."""
        return not self.facts or "View Text" in self.facts or "VIEW" in self.facts.get("Type", "").upper()


def describe(spark: SparkSession, name: TableName) -> TableInfo | None:
    """None if there is no such table."""
    try:
        rows = spark.sql(f"DESCRIBE TABLE EXTENDED {name.sql}").collect()
    except SPARK_ERRORS as error:
        if ABSENT.search(str(error)):
            return None
        raise
    facts = dict(_section(rows, "# Detailed Table Information") or _section(rows, "# Detailed View Information"))
    columns = [column for column, _ in _section(rows, "# Partition Information")[1:]]
    transforms = [transform for _, transform in _section(rows, "# Partitioning") if transform]
    location = facts.get("Location")
    return TableInfo(name, facts, columns or transforms, _location_of(spark, location) if location else None)


def properties(spark: SparkSession, name: TableName) -> dict[str, str]:
    return {row.key: row.value for row in spark.sql(f"SHOW TBLPROPERTIES {name.sql}").collect()}


def create_as(definition: str, df: DataFrame) -> None:
    """Runs `definition AS SELECT`. Spark's writers cannot state a whole design, nor reach every catalog."""
    with create_temporary_view(df) as view:
        df.sparkSession.sql(f"{definition} AS SELECT * FROM {view}")


def behind_view(view: DataFrame) -> tuple[list[TableName], list[Location]]:
    """The tables and folders that a view reads. `inputFiles` alone misses Iceberg, subqueries and what is cached."""
    spark = view.sparkSession
    analyzed = plan_text(view, "extended").partition("== Analyzed Logical Plan ==")[2]
    names = [TableName(name_parts(text)) for text in dict.fromkeys(TABLE_IN_PLAN.findall(analyzed))]
    found = [_location_of(spark, folder) for folder in _folders(view)]
    for name in names:
        with suppress(*SPARK_ERRORS):  # Whoever may read a view need not be allowed to see its tables.
            if (info := describe(spark, name)) and info.location:
                found.append(info.location)
    return names, found


def locations(spark: SparkSession, info: TableInfo) -> list[Location]:
    """Where a table's files are. In a plain table, a partition may have a location of its own."""
    if not info.location:
        return []
    if not info.partitioning or info.provider in ("delta", "iceberg"):
        return [info.location]
    outside = [
        uri for uri in _folders(spark.table(info.name.sql)) if not info.location.holds(ServerLocation(spark, uri))
    ]
    return [info.location, *(_location_of(spark, uri) for uri in outside)]


def _folders(df: DataFrame) -> set[str]:
    return {unquote(uri.rpartition("/")[0]) for uri in df.inputFiles()}


def _section(rows: list[Row], heading: str) -> list[tuple[str, str]]:
    below = list(dropwhile(lambda row: row[0] != heading or row[1], rows))[1:]
    return [(row[0], row[1]) for row in takewhile(lambda row: row[0] and (row[0][0] != "#" or row[1]), below)]


def _location_of(spark: SparkSession, uri: str) -> Location:
    """Where only the catalog may touch a table's files, their address still serves to compare."""
    with suppress(ResampleError, *SPARK_ERRORS):
        return locate(spark, uri)
    return ServerLocation(spark, uri)
