"""Small tables, and the command run inside the test's process."""

import io
import sys
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from smote_enc_spark import InvalidParameterError
from smote_enc_spark.cli import main

BALANCED = {"no": 50, "yes": 50}


def write_loans(path):
    """50 rows of class `no` and 10 of `yes`."""
    rows = range(60)
    columns = {
        "id": list(rows),
        "amount": [row * 1.5 for row in rows],
        "city": ["abc"[row % 3] for row in rows],
        "y": ["yes" if row < 10 else "no" for row in rows],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def job(*flags):
    return ["resample", "--label-col", "y", "--id-cols", "id", *map(str, flags)]


def printed(argv):
    with redirect_stdout(io.StringIO()) as output:
        main([str(word) for word in argv])
    return output.getvalue()


def get_error_message(argv, expected_class):
    """Run a command that must fail with `expected_class`, and return the one line that it prints for the error."""
    with redirect_stderr(io.StringIO()) as stderr, pytest.raises(SystemExit) as stop:
        printed(argv)
    sys.stderr.write(stderr.getvalue())
    error, message = stop.value.__cause__, stderr.getvalue().splitlines()[-1]
    assert isinstance(error, expected_class), repr(error)
    assert stop.value.code == (2 if isinstance(error, InvalidParameterError) else 1)
    assert message.startswith("smote-enc: ")
    return message


def counts(folder, label="y"):
    return Counter(pq.read_table(folder, columns=[label])[label].to_pylist())


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
