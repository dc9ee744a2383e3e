"""The whole command, on Arrow and on the tests' own Spark."""

import json
import runpy

import pandas as pd
import pytest

from smote_enc_spark import InputChangedError, InvalidInputError, InvalidParameterError, OutputError
from smote_enc_spark.cli import engine_choice, session
from smote_enc_spark.progress import Phase
from tests.support.commands import BALANCED, contents, counts, get_error_message, job, printed, write_loans
from tests.support.faults import inject_at_phase
from tests.support.services import ROOT

pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_loans(tmp_path / "data" / "in" / "part.parquet")


@pytest.fixture(params=["arrow", pytest.param("spark", marks=pytest.mark.spark_itself)])
def engine(request, monkeypatch):
    """Under it, `auto` takes that engine."""
    monkeypatch.setattr(engine_choice, "_is_spark_expected", lambda _: request.param == "spark")
    return request.param


def test_a_run_writes_rows_and_a_summary_and_a_second_is_refused(engine, loans, tmp_path, capsys):
    argv = job("--input", "data/in", "--output", "out", "--summary", "logs/run.json", "--k-neighbors", 3)
    assert "yes" in printed(argv)
    assert capsys.readouterr().err.startswith("[00:")
    assert counts(tmp_path / "out") == BALANCED
    record = json.loads((tmp_path / "out" / "_resample.json").read_text())
    assert record == json.loads((tmp_path / "logs" / "run.json").read_text())
    assert record["parameters"]["k_neighbors"] == 3
    assert {"fit", "write", "check"} <= record["timings"].keys()
    assert (record["engine"], record["versions"]["spark"] is None) == (engine, engine == "arrow")
    assert "--overwrite" in get_error_message(argv, OutputError)


@pytest.mark.usefixtures("engine")
def test_a_column_outside_feature_cols_is_read_as_passthrough(tmp_path):
    rows = (f"{i},{i * 1.5},{i or 'see note'},1.{i},{'yes' if i < 10 else 'no'}" for i in range(60))
    (tmp_path / "in.csv").write_text("\n".join(["id,amount,remark,release,y", *rows]))
    argv = job("--input", tmp_path / "in.csv", "--dry-run")
    assert "'remark'" in get_error_message(argv, InvalidInputError)
    printed([*argv, "--feature-cols", "amount", "--no-dry-run", "--output", tmp_path / "out"])
    assert {"1.1", "1.10"} <= counts(tmp_path / "out", "release").keys()


@pytest.mark.parametrize(("strategy", "expected"), [("auto", {"yes": 40}), ("0.1", {})])
@pytest.mark.usefixtures("engine")
def test_only_the_new_rows_can_be_written_with_their_weights(loans, tmp_path, strategy, expected):
    printed(job("--input", loans, "--output=out", "--only-new", "--weight-col=w", "--sampling-strategy", strategy))
    assert counts(tmp_path / "out") == expected
    assert counts(tmp_path / "out", "w") == dict.fromkeys([0.2] * len(expected), 40)


@pytest.mark.usefixtures("engine")
def test_a_dry_run_writes_nothing(loans, tmp_path):
    before = contents(tmp_path)
    assert "yes" in printed(job("--input", loans, "--output", "a/out", "--summary", "run.json", "--dry-run"))
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("source", "target", "named_path"),
    [
        ("data/in", "data/in/", "data/in"),
        ("data/in", "data", "data/in"),
        ("data/in", "data/in/out", "data/in/out"),
        ("data/in", "link", "data/in"),
        ("link", "data/in/out", "data/in/out"),
        ("data/in", "link/../in", "data/in"),
        ("linked_files", "data/in", "data/in/part.parquet"),
        ("data/*/*.parquet", "data/in", "data/in/part.parquet"),
        ("data/{in,other}", "data/other", "data/{in,other}"),
        ("data/*", "data/out", "data/*"),
        ("file://HERE/data/in", "data/in", "data/in"),
        ("data/in", "file:HERE/data", "data/in"),
        ("data/in", "papers", "thesis.txt"),
        ("data/in", "papers/thesis.txt", "papers/thesis.txt"),
    ],
)
@pytest.mark.usefixtures("engine")
def test_a_harmful_output_is_refused_with_nothing_touched(loans, tmp_path, source, target, named_path):
    (tmp_path / "link").symlink_to(loans.parent)
    (tmp_path / "linked_files").mkdir()
    (tmp_path / "linked_files" / "part.parquet").symlink_to(loans)
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "thesis.txt").write_text("the only copy")
    before = contents(tmp_path)
    source, target = (path.replace("HERE", str(tmp_path)) for path in (source, target))
    assert named_path in get_error_message(job("--input", source, "--output", target, "--overwrite"), OutputError)
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("engine")
def test_the_summary_cannot_replace_the_input(loans):
    assert "--summary" in get_error_message(job("--input", loans, "--output", "out", "--summary", loans), OutputError)


@pytest.mark.parametrize(("flag", "path"), [("--summary", "out"), ("--report", "out/report.html")])
@pytest.mark.usefixtures("engine")
def test_a_side_file_cannot_spoil_the_output(loans, flag, path):
    assert flag in get_error_message(job("--input", loans, "--output", "out", flag, path), InvalidParameterError)


@pytest.mark.usefixtures("engine")
def test_a_mount_point_is_refused_at_once(loans, tmp_path, monkeypatch):
    monkeypatch.setattr("os.path.ismount", lambda path: path == tmp_path / "out")
    assert str(tmp_path / "out") in get_error_message(
        job("--input", loans, "--output", "out", "--dry-run"), OutputError
    )


@pytest.mark.classic
@pytest.mark.spark_itself
def test_a_table_that_would_end_with_the_job_is_refused(spark, loans, monkeypatch):
    monkeypatch.setattr(session.SparkSession, "getActiveSession", lambda: None)
    monkeypatch.setattr(session, "_start", lambda _: spark)
    monkeypatch.setattr(spark, "stop", lambda: None)
    assert "fleeting" in get_error_message(job("--input", loans, "--output-table", "fleeting"), OutputError)


@pytest.mark.usefixtures("engine")
def test_a_run_keeps_spellings_and_draws_a_report_and_its_output_is_not_evaluated(loans, tmp_path):
    pd.read_parquet(loans).assign(city=["3.1", "3.10"] * 30).to_csv("in.csv", index=False)
    printed(job("--input", "in.csv", "--output", "out", "--categorical-features", "city", "--report", "new/r.html"))
    assert counts(tmp_path / "out", "city").keys() == {"3.1", "3.10"}
    assert "3.10" in (tmp_path / "new" / "r.html").read_text(encoding="utf-8")
    for source in ("out", "out/*.parquet"):
        assert "40" in get_error_message(["evaluate", "--input", source, "--label-col", "y"], InvalidInputError)


@pytest.mark.usefixtures("engine")
def test_an_input_that_changes_is_not_published(loans, tmp_path, monkeypatch):
    frame = pd.read_parquet(loans)
    frame.to_parquet(tmp_path / "in.parquet", compression=None, use_dictionary=False)

    def relabel_before_the_write():
        frame.loc[59, "y"] = "ok"
        frame.to_parquet(tmp_path / "in.parquet", compression=None, use_dictionary=False)

    inject_at_phase(monkeypatch, Phase.WRITE, relabel_before_the_write)
    get_error_message(job("--input", "in.parquet", "--output", "out"), InputChangedError)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "in.parquet"]


@pytest.mark.classic
@pytest.mark.usefixtures("engine")
def test_a_text_file_is_read_once_and_what_the_reader_decided_is_in_the_summary(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f'{i},"${1000 + i:,}.50",{i % 28 + 1}/01/2024,{"yes" if i < 10 else "no"}' for i in range(60))
    (tmp_path / "in.csv").write_text("\n".join(["Loans of 2024", "id,amount,day,y", *rows, "Total,61800,,"]))
    inject_at_phase(monkeypatch, Phase.COUNT, lambda: (tmp_path / "in.csv").rename("hidden"))
    inject_at_phase(monkeypatch, Phase.WRITE, lambda: (tmp_path / "hidden").rename("in.csv"))  # The write checks it.
    held = spark.sparkContext._jsc.getPersistentRDDs().keys()
    summary = printed(job("--input", "in.csv", "--output", "out"))
    assert counts(tmp_path / "out") == BALANCED
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= set(held)
    notes = json.loads((tmp_path / "out" / "_resample.json").read_text())["notes"]
    assert notes[:5] == [
        "skipped what stands above the header, from 'Loans of 2024'",
        "left out 1 row of totals, marked 'Total'",
        "amount: read as numbers, without the $",
        "amount: read with commas between thousands",
        "day: read as dates, day first",
    ]
    assert all(note in summary for note in notes)


@pytest.mark.usefixtures("engine")
def test_integers_that_pandas_stored_as_categories_are_nominal(loans, tmp_path):
    pd.read_parquet(loans).assign(grade=pd.Categorical([1, 5, 9] * 20)).to_parquet(tmp_path / "in.parquet")
    argv = job("--input", "in.parquet", "--dry-run")
    assert "nominal: city, grade" in printed(argv)
    assert "continuous: amount, grade" in printed([*argv, "--continuous-features", "grade"])
    assert "passthrough: city, grade" in printed([*argv, "--feature-cols", "amount"])


@pytest.mark.parametrize(("name", "index"), [("in.parquet", "__index_level_0__"), ("in.csv", "_c0")])
@pytest.mark.usefixtures("engine")
def test_the_index_that_pandas_stores_is_no_feature(loans, tmp_path, name, index):
    frame = pd.read_parquet(loans).drop(columns="id").sample(frac=1, random_state=0)
    (frame.to_csv if name.endswith("csv") else frame.to_parquet)(tmp_path / name)
    printed(["resample", "--input", name, "--output", "out", "--label-col", "y"])
    assert json.loads((tmp_path / "out" / "_resample.json").read_text())["roles"][index] == "id"


@pytest.mark.spark_itself
def test_table_to_table(spark, loans):
    spark.read.parquet(str(loans)).write.saveAsTable("job_loans")
    spark.sql("CREATE VIEW job_view AS SELECT * FROM job_loans")
    printed(job("--input-table", "job_loans", "--output-table", "job_balanced", "--partition-by", "city"))
    assert dict(spark.table("job_balanced").groupBy("y").count().collect()) == BALANCED
    onto_loans = ("--output-table", "spark_catalog.default.JOB_LOANS", "--overwrite")
    assert "job_loans" in get_error_message(job("--input-table", "job_loans", *onto_loans), OutputError).lower()
    assert "job_loans" in get_error_message(job("--input-table", "job_view", *onto_loans), OutputError).lower()
    assert "absent" in get_error_message(job("--input-table", "absent", "--dry-run"), InvalidInputError)


@pytest.mark.spark_itself
def test_a_table_that_a_killed_run_left_is_not_dropped_while_it_is_the_input(spark, loans):
    spark.read.parquet(str(loans)).write.saveAsTable("left__resample_previous")
    assert "left__resample_previous" in get_error_message(
        job("--input-table", "left__resample_previous", "--output-table", "left"), OutputError
    )


@pytest.mark.spark_itself
def test_a_name_with_a_variable_is_not_taken_for_another_table(spark, loans):
    spark.read.parquet(str(loans)).write.saveAsTable("keep")
    assert "keep${suffix}" in get_error_message(
        job("--input", loans, "--output-table", "keep${suffix}", "--overwrite"), InvalidParameterError
    )


@pytest.mark.spark_itself
def test_a_partition_with_a_location_of_its_own_counts_as_its_table(spark, loans, tmp_path):
    printed(job("--input", loans, "--output", "first", "--method", "random-over"))
    spark.sql("CREATE TABLE outlying (id long, amount double, y string, day int) USING parquet PARTITIONED BY (day)")
    spark.sql(f"ALTER TABLE outlying ADD PARTITION (day = 1) LOCATION '{tmp_path / 'first'}'")
    assert "first" in get_error_message(
        job("--input", "first", "--output-table", "outlying", "--overwrite"), OutputError
    )
    assert "first" in get_error_message(
        job("--input-table", "outlying", "--output", "first", "--overwrite"), OutputError
    )


@pytest.mark.spark_itself
def test_a_table_that_a_killed_run_left_is_put_back_with_its_format(spark, loans):
    spark.read.parquet(str(loans)).write.saveAsTable("swapped__resample_previous", format="orc")
    printed(job("--input", loans, "--output-table", "swapped", "--method", "random-over", "--overwrite"))
    assert all(uri.endswith(".orc") for uri in spark.table("swapped").inputFiles())
    assert spark.table("swapped").count() == 100


@pytest.mark.usefixtures("engine")
def test_a_report_on_a_table_without_features_has_the_counts(loans, tmp_path):
    flags = ("--method", "random-over", "--passthrough-cols", "amount,city", "--report", "r.html")
    printed(job("--input", loans, "--output", "out", *flags))
    assert "No column is a feature" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.spark_itself
def test_the_databricks_notebook_runs(spark):
    shown = []
    runpy.run_path(str(ROOT / "examples" / "databricks_notebook.py"), {"spark": spark, "display": shown.append})
    rows = {(row.status, row._synthetic): row["count"] for row in shown[0].collect()}
    assert rows["default", False] + rows["default", True] == rows["repaid", False]
