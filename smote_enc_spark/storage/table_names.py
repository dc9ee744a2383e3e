"""A table's full name. Spark's calls disagree on what a short name means, so none of them is ever given one."""

import re
from dataclasses import dataclass

from pyspark.sql import SparkSession

from smote_enc_spark.errors import InvalidParameterError
from smote_enc_spark.sql import QUOTED_NAME, quote, unquote_name
from smote_enc_spark.storage.session_options import get_option

SESSION_CATALOG = "spark_catalog"
PART = rf"{QUOTED_NAME}|[^.`]+"


@dataclass(frozen=True)
class TableName:
    parts: tuple[str, ...]
    """The catalog, the schema and the table. A temporary view and a Delta folder need no catalog."""

    @classmethod
    def resolve(cls, spark: SparkSession, text: str) -> "TableName":
        """The table that this name means in a query."""
        parts = name_parts(text)
        if folder := cls(parts).delta_folder:
            return cls.of_delta_folder(spark, folder)
        if _is_temporary_view(spark, cls(parts)) or _starts_with_catalog(spark, parts):
            return cls(parts)
        schema = spark.catalog.currentDatabase() if len(parts) == 1 else ""
        return cls((spark.catalog.currentCatalog(), *(name_parts(schema) if schema else ()), *parts))

    @classmethod
    def of_delta_folder(cls, spark: SparkSession, uri: str) -> "TableName":
        """A plugged-in current catalog would take `delta` for one of its schemas."""
        return cls(
            (SESSION_CATALOG, "delta", uri) if _is_plugin(spark, spark.catalog.currentCatalog()) else ("delta", uri)
        )

    @property
    def sql(self) -> str:
        return ".".join(map(quote, self.parts))

    @property
    def table(self) -> str:
        return self.parts[-1]

    @property
    def catalog(self) -> "TableName":
        return TableName(self.parts[:1])

    @property
    def schema(self) -> "TableName":
        return TableName(self.parts[:-1])

    @property
    def within_catalog(self) -> "TableName":
        return TableName(self.parts[1:])

    @property
    def is_in_session_catalog(self) -> bool:
        return self.parts[0].casefold() == SESSION_CATALOG and not self.delta_folder

    @property
    def delta_folder(self) -> str | None:
        """The path in a name such as delta.`/data/loans`."""
        return self.table if self.schema.sql.casefold().endswith("`delta`") and "/" in self.table else None

    def sibling(self, table: str) -> "TableName":
        return TableName((*self.parts[:-1], table))

    def may_be(self, other: "TableName") -> bool:
        """Some catalogs tell upper from lower case, and some do not."""
        return self.sql.casefold() == other.sql.casefold()

    def __str__(self) -> str:
        return ".".join(part if re.fullmatch(r"\w+", part) else quote(part) for part in self.parts)


def name_parts(text: str) -> tuple[str, ...]:
    if not re.fullmatch(rf"(?:{PART})(?:\.(?:{PART}))*", text):
        raise InvalidParameterError(
            f"{text!r} is no table name. Write it as table, schema.table or catalog.schema.table."
        )
    return tuple(map(unquote_name, re.findall(PART, text)))


def _is_temporary_view(spark: SparkSession, name: TableName) -> bool:
    may_be_one = name.schema.sql.casefold() in ("", "`global_temp`")
    return may_be_one and spark.catalog.tableExists(name.sql) and spark.catalog.getTable(name.sql).isTemporary


def _starts_with_catalog(spark: SparkSession, parts: tuple[str, ...]) -> bool:
    """SHOW CATALOGS lists Unity Catalog's, but of Spark's plugins only those that have been used."""
    if len(parts) > 1 and _is_plugin(spark, parts[0]):
        return True
    return len(parts) > 2 and parts[0].casefold() in {row[0].casefold() for row in spark.sql("SHOW CATALOGS").collect()}


def _is_plugin(spark: SparkSession, catalog: str) -> bool:
    return bool(get_option(spark, f"spark.sql.catalog.{catalog}"))
