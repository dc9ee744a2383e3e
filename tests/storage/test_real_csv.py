"""The public tables, as they were published, from the command line."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from smote_enc_spark.errors import ResampleError
from tests.support.commands import counts, get_error_message, printed

pytestmark = pytest.mark.slow

INTEGER, DOUBLE, TEXT = pa.int64(), pa.float64(), pa.string()
# The label, other flags, the number of classes and the largest one's rows, and some columns' types.
TABLES = {
    "bank_additional_full": ("y", [], 2, 36548, {"age": INTEGER, "cons.price.idx": DOUBLE}),
    "bank_churners": ("Attrition_Flag", ["--id-cols=CLIENTNUM"], 2, 8500, {"Income_Category": TEXT}),
    "credit_card_authors": ("Attrition_Flag", [], 2, 8500, {"Credit_Limit": DOUBLE}),
    "car": ("target", [], 4, 1210, {"buying": TEXT, "doors": TEXT, "persons": TEXT}),
    "covtype": ("Cover_Type", [], 7, 283301, {"Elevation": INTEGER}),
    "weatherAUS": ("RainTomorrow", [], 2, 110316, {"Date": pa.date32(), "Sunshine": DOUBLE, "Cloud9am": INTEGER}),
    "iris": ("_c4", ["--no-header"], 3, 50, {"_c0": DOUBLE}),
    "adult": ("_c14", ["--no-header"], 2, 24720, {"_c1": TEXT, "_c2": INTEGER}),
    "telco_churn": ("Churn", ["--id-cols=customerID"], 2, 5174, {"TotalCharges": DOUBLE}),
}


def command(shared, name, label, output, *flags):
    files = ["--input", shared / "data" / f"{name}.csv.gz", "--output", output]
    return ["resample", "--engine=arrow", *files, "--label-col", label, *flags]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_balances_as_it_is(shared, tmp_path, name):
    label, flags, classes, rows, types = TABLES[name]
    printed(command(shared, name, label, tmp_path / "out", *flags))
    assert list(counts(tmp_path / "out", label).values()) == [rows] * classes
    written = pq.read_table(tmp_path / "out", columns=list(types))
    assert {field.name: field.type for field in written.schema} == types
    if name == "weatherAUS":
        assert written["Sunshine"].null_count > 0


def test_abalone_needs_its_one_row_classes_skipped(shared, tmp_path):
    argv = command(shared, "abalone", "_c8", tmp_path / "out", "--no-header")
    assert "--skip-small-classes" in get_error_message(argv, ResampleError)
    printed([*argv, "--skip-small-classes"])
    sizes = list(counts(tmp_path / "out", "_c8").values())
    assert (len(sizes), sizes.count(1), max(sizes)) == (28, 5, 689)
