input: in
input_format: parquet
output: out
output_format: parquet
overwrite: true
quiet: true

method: smote-enc
label_col: y
sampling_strategy: {few: 100, mid: 120}
random_state: 11
categorical_features: [visits]
continuous_features: [fee]
id_cols: [id]
passthrough_cols: [ratio]
skip_small_classes: true
lineage: true
k_neighbors: 4
scaling: none
gap: feature
nominal_rule: parent
search: broadcast
min_recall: 1
variant: borderline
m_neighbors: 8
cleaning: none
association: woe
