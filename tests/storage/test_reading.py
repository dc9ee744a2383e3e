"""Inputs on Spark. What does not depend on the engine is tested in `text/`."""

import gzip
import json
from contextlib import ExitStack
from datetime import date, datetime

import numpy as np
import pytest
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.input import pin_input
from smote_enc_spark.errors import InvalidInputError, InvalidParameterError, MissingDependencyError, ResampleError
from smote_enc_spark.storage import reading
from smote_enc_spark.storage.text.options import TextOptions
from tests.support.faults import raises_with
from tests.support.text_files import CLEAN, ROWS, awkward_rows, compress_zstd, csv_text

pytestmark = pytest.mark.spark_itself

TYPES = [("zip", "string"), ("day", "date"), ("amount", "double"), ("city", "string")]


@pytest.fixture
def read_path(spark):
    with ExitStack() as resources:
        yield (
            lambda path, format=None, **options: (
                reading.read_path(spark, str(path), format, TextOptions(**options), resources).df
            )
        )


@pytest.fixture
def read(read_path, tmp_path):
    def write_and_read(content, name="in.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_path(tmp_path / name, **options)

    return write_and_read


@pytest.fixture
def small_parts(spark):
    spark.conf.set("spark.sql.files.maxPartitionBytes", 8000)
    yield
    spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeffLoans\r\n" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r").encode("utf-16"), {"encoding": "utf16"}),
        (CLEAN.strip().encode("utf-16-be"), {"encoding": "utf-16-be"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (gzip.compress(CLEAN.encode()), {"name": "loans [1] 100%.CSV.gz"}),
    ],
    ids=["a mark, a title and CRLF", "UTF-16 and CR", "UTF-16 and no last line end", "cp1252", "gzip and an odd name"],
)
def test_spark_hands_the_reader_every_byte_of(read, content, options):
    df = read(content, **options)
    assert df.dtypes == TYPES
    assert df.collect() == ROWS


def test_zstd_text_is_read_unless_spark_lacks_codec(spark, read):
    content = compress_zstd(CLEAN.encode())
    if spark.version >= "4.1":
        assert read(content, "in.csv.zst").collect() == ROWS
    else:
        with raises_with(MissingDependencyError, "in.csv.zst", "--engine arrow"):
            read(content, "in.csv.zst")


def test_json_lines_get_sparks_types(read):
    record = {"zoned": "2024-01-02T10:30Z", "local": "2024-03-31 02:30", "b": True, "n": [{"c": 1, "a": None}]}
    df = read(json.dumps(record), "in.jsonl")
    assert [kind for _, kind in df.dtypes] == [
        "timestamp",
        "timestamp_ntz",
        "boolean",
        "array<struct<a:string,c:bigint>>",
    ]
    found = df.selectExpr("unix_seconds(zoned)", "local", "b", "n").first()
    assert found == (1704191400, datetime(2024, 3, 31, 2, 30), True, [(None, 1)])


@pytest.mark.classic
@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("form", ["csv", "utf-16", "long cell", "json array"])
def test_rows_that_cross_the_cuts_between_parts_come_whole_and_in_order(read, form):
    rows = awkward_rows(np.random.default_rng(0), 1500)
    if form == "long cell":
        rows[700][1] = "\n".join(["1,a,b,c"] * 5000)
    if form == "json array":
        df = read(json.dumps([dict(zip("nab", row, strict=True)) for row in rows], indent=1), "in.json")
    else:
        encoding = "utf-16" if form == "utf-16" else "utf-8"
        df = read(csv_text(rows).encode(encoding), encoding=encoding)
    assert [list(row) for row in df.collect()] == rows
    assert form != "csv" or df.rdd.getNumPartitions() > 4


@pytest.mark.classic
@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("row", ["1,2,3,4\n", '7,a,"b\n'])
def test_a_fault_in_a_later_part_names_the_file(read, row):
    with raises_with(InvalidInputError, "in.csv", row.strip()):
        read("n,a,b\n" + "1,text,more text\n" * 1000 + row + "1,text,more text\n" * 1000)


def test_a_wide_file_is_planned_quickly_and_needs_no_checkpoint(spark, read):
    rows = [[f"c{at}" for at in range(100)], ["a", "1"] * 50]
    df = read("\n".join(map(",".join, rows)))
    assert df.join(spark.range(3), df.c1 == F.col("id")).collect() == [("a", 1) * 50 + (1,)]
    assert not pin_input(df).is_checkpoint


def test_a_folder_of_csv_keeps_its_partition_column_and_needs_one_header(read_path, tmp_path):
    for day, title in [("2023-01-01", ""), ("2024-01-01", "Loans\n")]:
        (tmp_path / f"as.of={day}").mkdir()
        (tmp_path / f"as.of={day}" / "part.csv").write_text(title + CLEAN, encoding="utf-8")
        (tmp_path / f"as.of={day}" / "empty.csv").touch()
    expected = [(*row, date(year, 1, 1)) for row in ROWS for year in (2023, 2024)]
    assert sorted(read_path(tmp_path).collect()) == sorted(expected)
    (tmp_path / "as.of=2024-01-01" / "z.csv").write_text(CLEAN.replace("zip,day", "day,zip"), encoding="utf-8")
    with raises_with(InvalidInputError, "z.csv", "day,zip", "zip,day"):
        read_path(f"{tmp_path}/*/*.csv")


def test_orc_is_known_without_an_extension(spark, read_path, tmp_path):
    spark.range(3).coalesce(1).write.orc(str(tmp_path / "orc"))
    file = next((tmp_path / "orc").glob("*.orc")).rename(tmp_path / "000000_0")
    assert read_path(file).collect() == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("path", "format", "expected_class", "expected_values"),
    [
        ("table", None, ResampleError, ["/table", "Delta Lake"]),
        ("table", "parquet", InvalidParameterError, ["/table", "Delta", "--input-format"]),
        ("table/*.parquet", None, InvalidInputError, ["/table", "Delta"]),
        ("t*", "parquet", InvalidParameterError, ["/table", "Delta", "--input-format"]),
        ("mixed", None, InvalidInputError, ["a.parquet", "b.csv"]),
        ("mixed/a.parquet", None, InvalidInputError, ["a.parquet"]),
        ("book.xlsx", None, InvalidInputError, ["book.xlsx", "--input-format"]),
        ("absent", None, InvalidInputError, ["/absent"]),
        (".", None, InvalidInputError, ["mixed", "--input-table"]),
    ],
)
def test_inputs_that_would_be_misread_are_refused(read_path, tmp_path, path, format, expected_class, expected_values):
    for name in ("table/_delta_log/0.json", "table/a.parquet", "mixed/a.parquet", "mixed/b.csv", "book.xlsx"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    with raises_with(expected_class, *expected_values):
        read_path(f"{tmp_path}/{path}", format)


def test_a_glob_keeps_partition_columns_and_their_values_never_merge(read_path, tmp_path):
    def add(folder):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "part.csv").write_text("a,b\n1,x\n")

    add("zip=123")
    add("zip=456")
    assert sorted(read_path(f"{tmp_path}/*/*.csv").collect()) == [(1, "x", 123), (1, "x", 456)]
    add("zip=00123")
    with raises_with(InvalidInputError, "zip=00123"):
        read_path(tmp_path)
