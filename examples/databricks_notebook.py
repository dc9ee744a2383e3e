# Databricks notebook source
# MAGIC %md
# MAGIC # Balancing a table with SMOTE-ENC
# MAGIC
# MAGIC First install the wheel, without the `[spark]` extra, in a cell of its own:
# MAGIC `%pip install /Volumes/<catalog>/<schema>/<volume>/<the wheel's file>`

# COMMAND ----------

from pyspark.sql import functions as F

from smote_enc_spark import SMOTEENC

# COMMAND ----------

# MAGIC %md
# MAGIC A made-up table in which one loan in twenty defaults. For your own, use `spark.table("catalog.schema.loans")`.

# COMMAND ----------

loans = spark.range(4000).selectExpr(
    "id AS loan_id",
    "20000.0D + pmod(hash(id, 1), 80000) AS income",
    "19 + pmod(hash(id, 2), 55) AS age",
    "element_at(array('car', 'home', 'study'), 1 + pmod(hash(id, 3), 3)) AS purpose",
    "if(id % 20 = 0, 'default', 'repaid') AS status",
)

# COMMAND ----------

# MAGIC %md
# MAGIC Split first, and balance only the training rows: a model must be scored on real ones.

# COMMAND ----------

is_held_out = F.pmod(F.hash("loan_id"), F.lit(5)) == 0
train, test = loans.where(~is_held_out), loans.where(is_held_out)

sampler = SMOTEENC(label_col="status", id_cols=["loan_id"], lineage=True)
balanced = sampler.fit_resample(train)
print(sampler.summary_)

# COMMAND ----------

# MAGIC %md
# MAGIC `balanced` is computed anew by every action, so save it with `balanced.write.saveAsTable(...)` before training.

# COMMAND ----------

display(balanced.groupBy("status", "_synthetic").count())
