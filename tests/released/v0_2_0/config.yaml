input: in
input_format: parquet
output: out
output_format: parquet
overwrite: true
quiet: true
engine: arrow

method: smote-enc
label_col: y
sampling_strategy: {few: 100, mid: 120}
max_ratio: 1.4
random_state: 11
feature_cols: [amount, visits, fee, city, member]
categorical_features: [visits]
continuous_features: [fee]
id_cols: [id]
passthrough_cols: [ratio]
skip_small_classes: true
lineage: true
weight_col: weight
only_new: false
k_neighbors: 4
scaling: standard
generator: crossover
gap: row
nominal_rule: crossover
rounding: observed
search: auto
min_recall: 1
variant: adasyn
m_neighbors: 8
cleaning: none
association: residual
