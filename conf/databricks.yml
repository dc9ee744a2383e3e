# A Databricks Asset Bundle: a nightly serverless wheel task. See docs/deployment.md.
bundle:
  name: smote-enc

sync:
  paths: [..]

variables:
  input_table:
    description: The table to balance, as catalog.schema.table
  output_table:
    description: The table to create or replace
  label_col:
    description: The column that holds the classes
  id_cols:
    description: The key columns, comma-separated. Set it through the environment, since --var splits at commas.

artifacts:
  smote_enc_spark:
    type: whl
    path: ..
    build: python -m build --wheel
    dynamic_version: true # Serverless keeps a wheel by its version, and would go on running the old code.

resources:
  jobs:
    resample:
      name: smote-enc resample
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: "0 0 3 * * ?"
        timezone_id: UTC
      environments:
        - environment_key: default
          spec:
            environment_version: "2"
            dependencies: [../dist/*.whl]
      tasks:
        - task_key: resample
          environment_key: default
          python_wheel_task:
            package_name: smote_enc_spark
            entry_point: smote-enc
            parameters:
              - resample
              - --input-table=${var.input_table}
              - --output-table=${var.output_table}
              - --label-col=${var.label_col}
              - --id-cols=${var.id_cols}
              - --overwrite

targets:
  dev:
    default: true
    mode: development # Pauses the schedule.
  prod:
    mode: production
    workspace:
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/${bundle.target}
