"""What the command prints for errors and warnings."""

import numpy as np
import pandas as pd
import pytest

from smote_enc_spark import InvalidInputError, InvalidParameterError, ResourceLimitError
from smote_enc_spark.cli.messages import replace_parameters_with_flags
from tests.support.commands import get_error_message, job, printed, write_loans
from tests.support.faults import assert_contains


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("List it in id_cols (or feature_cols).", "List it in --id-cols (or --feature-cols)."),
        ("Omit `cleaning`, or set folds=3.", "Omit --cleaning, or set --folds=3."),
        ("Spark's search for 'id_cols' in /data/label_col or label_col.csv, as `other`", None),
        ('Column "it\'s in id_cols now" has a gap', None),
    ],
)
def test_replace_parameters_with_flags_leaves_values_unchanged(message, expected):
    assert replace_parameters_with_flags(message) == (expected or message)


def test_command_names_all_undeclared_ids_and_flags(tmp_path):
    ids = np.arange(2000)
    pd.DataFrame({"account": ids, "email": ids.astype(str), "y": ids < 100}).to_parquet(tmp_path / "in.parquet")
    argv = ["resample", "--input", tmp_path / "in.parquet", "--label-col=y", "--dry-run", "--engine=arrow"]
    assert_contains(get_error_message(argv, InvalidInputError), "'account'", "'email'", "--id-cols")


def test_command_shows_last_column_for_unknown_label(tmp_path):
    pd.DataFrame(np.eye(21, dtype=int)).to_csv(tmp_path / "in.csv", header=False, index=False)
    argv = ["resample", "--input", tmp_path / "in.csv", "--no-header", "--dry-run", "--engine=arrow"]
    for label in ("_c21", "last"):
        assert "'_c20'" in get_error_message([*argv, "--label-col", label], InvalidParameterError)


def test_dry_run_rejects_a_trillion_rows(tmp_path):
    argv = job("--input", write_loans(tmp_path / "in.parquet"), "--dry-run", "--engine=arrow")
    message = get_error_message([*argv, "--sampling-strategy", "yes=1000000000000"], ResourceLimitError)
    assert "--sampling-strategy" in message


@pytest.mark.parametrize("flags", [["resample", "--dry-run"], ["evaluate", "--folds=3", "--model=logistic"]])
def test_command_prints_each_warning_once(tmp_path, capsys, recwarn, flags):
    command, *options = flags
    argv = job("--input", write_loans(tmp_path / "in.parquet"), "--engine=arrow", "--passthrough-cols=amount")
    stdout = printed([command, *argv[1:], *options, *["--methods=smote-enc"] * (command == "evaluate")])
    assert (stdout + capsys.readouterr().err).count("--nominal-rule='vote'") == 1
    assert not [warning for warning in recwarn if "vote" in str(warning.message)]
