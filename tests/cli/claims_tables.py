"""Saves the state of the table `balanced`. Given the claims as CSV, it first makes that table and `claims`."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
if sys.argv[1:]:
    claims = spark.read.csv(sys.argv[1], header=True, inferSchema=True)
    claims.writeTo("claims").using("delta").create()
    notes = {"FraudFound": "NOT NULL COMMENT 'the class'"}
    columns = [f"`{name}` {kind} {notes.get(name, '')}" for name, kind in claims.dtypes]
    spark.sql(
        f"CREATE TABLE balanced ({', '.join(columns)}) USING delta PARTITIONED BY (BasePolicy) COMMENT 'for training' "
        "TBLPROPERTIES (team = 'risk')"
    )
    spark.sql("ALTER TABLE balanced ADD CONSTRAINT aged CHECK (Age >= 0)")

detail, table = spark.sql("DESCRIBE DETAIL balanced").first(), spark.table("balanced")
state = {
    "design": [table.schema.json(), detail.id, detail.description, detail.partitionColumns, detail.properties],
    "classes": dict(table.groupBy("FraudFound").count().collect()),
    "version": spark.sql("DESCRIBE HISTORY balanced LIMIT 1").first().version,
}
Path("state.json").write_text(json.dumps(state))
