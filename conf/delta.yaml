# Delta Lake on a local Spark 4.1, after `make demo`: smote-enc resample --config conf/delta.yaml
# Under spark-submit or on Databricks, leave out spark_conf.
input: demo/loans.parquet
output: demo/balanced_delta
output_format: delta
partition_by: [status]
overwrite: true

label_col: status
id_cols: [loan_id]
lineage: true

spark_conf:
  spark.jars.packages: io.delta:delta-spark_4.1_2.13:4.4.1
  spark.sql.extensions: io.delta.sql.DeltaSparkSessionExtension
  spark.sql.catalog.spark_catalog: org.apache.spark.sql.delta.catalog.DeltaCatalog
