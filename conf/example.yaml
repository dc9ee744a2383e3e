# The settings of `make demo`. Any flag can be a key here, and a flag overrides its key.
input: demo/loans.parquet
output: demo/balanced
overwrite: true

label_col: status
id_cols: [loan_id]
sampling_strategy: auto
k_neighbors: 5
random_state: 0
