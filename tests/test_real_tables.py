"""Public tables through the library, judged by a brute-force checker that shares no code with it."""

import subprocess
import sys

import pandas as pd
import pytest

from smote_enc_spark import SMOTEENC

pytestmark = pytest.mark.slow

DEFAULTS, VOTE = {}, {"nominal_rule": "vote", "rounding": "type"}


@pytest.mark.parametrize(
    ("name", "label", "search", "rules"),
    [
        ("bank_additional_full", "y", "broadcast", DEFAULTS),
        ("car", "target", "partitioned", VOTE),
        ("weatherAUS", "RainTomorrow", "partitioned", DEFAULTS),
        ("telco_churn", "Churn", "broadcast", DEFAULTS),
        ("telco_churn", "Churn", "broadcast", VOTE),
    ],
)
def test_the_independent_checker_accepts_the_result(spark, shared, tmp_path, name, label, search, rules):
    frame = pd.read_csv(shared / f"data/{name}.csv.gz", sep=";" if name.startswith("bank") else ",", na_values=" ")
    source, output = str(tmp_path / "in.parquet"), str(tmp_path / "out")
    frame.drop(columns="customerID", errors="ignore").reset_index(names="id").to_parquet(source)
    sampler = SMOTEENC(label_col=label, id_cols=["id"], lineage=True, search=search, **rules)
    sampler.fit_resample(spark.read.parquet(source)).write.parquet(output)
    flags = {"input": source, "label-col": label, "id-col": "id"}
    flags |= {"nominal-rule": sampler.nominal_rule, "rounding": sampler.rounding}
    check = [
        sys.executable,
        shared / "check_output.py",
        output,
        *(f"--{flag}={value}" for flag, value in flags.items()),
    ]
    verdict = subprocess.run(check, capture_output=True, text=True)
    assert verdict.stdout.startswith("ok"), verdict.stderr
