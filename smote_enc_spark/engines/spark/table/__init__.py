"""A table on Spark: its columns, statistics and keys, and putting real and new rows together."""
